# A control: with no ratings there are none to average. Token confidence is still logged.
like: local-global
name: local-global-no-ratings
description: As local-global, with no confidence ratings.
tasks.dots.steps:
  - fixation: {ms: 500}
  - choice: {question: "Which box holds more dots?", ms: 300, keys: {left: f, right: j}}
