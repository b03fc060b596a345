# Separates what a participant expected from what the block taught it.
like: local-global
name: local-global-prediction
description: As local-global, with a prediction before each block.
timeline.main.before:
  - prediction: {question: "What percentage of the next block will you get right?", min: 0, max: 100}
