# Two-interval forced choice on contrast, with confidence, after Fleming, Weil, Nagy, Dolan and Rees (2010),
# Science 329:1541. The display, which has one patch in each interval, and all the numbers are ours.
format: 1
name: two-interval
description: Which of two patches in turn had more contrast? A staircase finds the threshold.
background: 128

staircases:
  main: {kind: up-down, down: 2, up: 1, start: 0.15, scale: log, step_sizes: [0.4, 0.2, 0.1], min: 0.002, max: 0.6}

tasks:
  contrast:
    stimulus: {kind: gabor, judge: interval, contrast: 0.2}
    level: main
    steps:
      - fixation: {ms: 500}
      - show: {parts: [first], ms: 200}
      - fixation: {ms: 500}
      - show: {parts: [second], ms: 200}
      - choice: {question: "Which patch had more contrast, the first or the second?", keys: {first: f, second: j}}
      - confidence: {question: "How confident are you in that answer?", min: 1, max: 4, labels: {1: guessing, 4: certain}}
      - feedback

timeline:
  - say: >-
      You will see two striped patches, one after the other. Decide which had more contrast, which means
      stronger stripes. First comes practice, with feedback.
  - block: {name: practice, tasks: [contrast], trials_per_task: 8, level: 0.25, practice: true, skip: [confidence]}
  - say: "From now on you get no feedback. Rate your confidence after each answer."
  - block: {name: main, tasks: [contrast], trials_per_task: 32, repeats: 3, skip: [feedback], after: [rest]}
