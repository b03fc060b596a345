# Do estimates of a whole block follow confidence on its trials, real accuracy, or both? This design can tell.
# Many short blocks give confidence and accuracy room to vary apart from each other, and from time.
# A person takes about 30 minutes. docs/local-global.md gives its power with 30 people.
# The dots are those of Rouault, Seow, Gillan and Fleming (2018), and the design is ours.
format: 1
name: global-confidence
description: Confidence on each trial, and an estimate after each of 40 short blocks.
history: block   # a model keeps one block at a time, so it never sees its earlier estimates

staircases:
  main: {kind: up-down, down: 2, up: 1, start: 70, scale: log, step_sizes: [0.4, 0.2, 0.1], min: 1, max: 300}

tasks:
  dots:
    stimulus: {kind: dot-grid, grid: 25, base: 313}
    level: main
    steps:
      - fixation: {ms: 500}
      - choice:
          question: "Which box holds more dots?"
          ms: 300
          keys: {left: f, right: j}
          keep: all   # with the block's images, a model can know more of its accuracy than its ratings said
      - confidence:
          question: "How likely is it that your answer is right, in percent?"
          min: 50
          max: 100
          probability: [0.5, 1]
          labels: {50: a guess, 100: certain}

timeline:
  - say: >-
      You will see two boxes of dots. Decide which box holds more. There is no feedback.
      After each block of 10 trials, you estimate what percentage of them you got right.
  - block:
      name: main
      tasks: [dots]
      trials_per_task: 10
      repeats: 40
      after:
        - estimate: {question: "What percentage of this block did you get right?", min: 0, max: 100}
        - rest
