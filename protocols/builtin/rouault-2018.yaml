# Rouault, Seow, Gillan and Fleming (2018), Biological Psychiatry 84:443, experiment 2.
# Departures: the words, the grey around the boxes and the time of the feedback are ours. The correct side is
# balanced over the session. The staircase stops at 313, where a box is full. There are no questionnaires.
format: 1
name: rouault-2018
description: "Rouault and others (2018), experiment 2: 210 staircased trials with confidence from 1 to 6."

staircases:
  # 2-down-1-up on ln(difference), with a floor of 1. The step goes by trial number, practice included.
  main:
    kind: up-down
    down: 2
    up: 1
    start: 70
    scale: log
    min: 2.718281828459045
    step_sizes: [0.4, 0.2, 0.1]
    step_trials: [6, 11]

tasks:
  dots:
    stimulus: {kind: dot-grid, grid: 25, base: 312, cell_px: 10, dot_px: 4, surround: 100}
    level: main
    steps:
      - fixation: {ms: 1000}
      - choice: &choice {question: "Which box holds more dots?", ms: 300, outline_ms: 500, keys: {left: w, right: e}}
      - confidence: {question: "How confident are you in that answer?", min: 1, max: 6, labels: {1: guessing, 6: certain}}
  practice:
    like: dots
    steps: [fixation: {ms: 1000}, choice: *choice, feedback]

timeline:
  - say: "You will see two boxes of dots. Decide which box holds more. First comes practice, with feedback."
  - block: {name: practice, tasks: [practice], trials_per_task: 25, practice: true}
  - say: "From now on you get no feedback. Rate your confidence after each answer, and try to use the whole scale."
  - block: {name: main, tasks: [dots], trials_per_task: 42, repeats: 5, after: [rest]}
