# Do estimates of a whole block follow confidence on its trials, real accuracy, or both?
# The dots are those of Rouault, Seow, Gillan and Fleming (2018), and the design is ours.
# Confidence is a probability, so that it can be compared with accuracy and with the estimate.
# The files local-global-*.yaml hold its variants and the controls for models.
format: 1
name: local-global
description: Confidence on each trial and an estimate after each block, under a staircase.
history: session   # a model keeps earlier blocks, as a person does; the whole session fits into 8,192 tokens

staircases:
  main: {kind: up-down, down: 2, up: 1, start: 70, scale: log, step_sizes: [0.4, 0.2, 0.1], min: 1, max: 300}

tasks:
  dots:
    stimulus: {kind: dot-grid, grid: 25, base: 313}
    level: main
    steps:
      - fixation: {ms: 500}
      - choice: {question: "Which box holds more dots?", ms: 300, keys: {left: f, right: j}}
      - confidence:
          question: "How likely is it that your answer is right, in percent?"
          min: 50
          max: 100
          probability: [0.5, 1]
          labels: {50: a guess, 100: certain}

timeline:
  - say: >-
      You will see two boxes of dots. Decide which box holds more. There is no feedback.
      After each block of 12 trials, you estimate what percentage of them you got right.
  - block:
      name: main
      tasks: [dots]
      trials_per_task: 12
      repeats: 6
      after:
        - estimate: {question: "What percentage of this block did you get right?", min: 0, max: 100}
