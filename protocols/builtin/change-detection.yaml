# Change detection for coloured squares, after Luck and Vogel (1997), Nature 390:279. One square is tested, so that
# Cowan's (2001) K = set size × (hits − false alarms) applies. No colour comes twice. The numbers are ours.
# A model still has the first display when it answers. Without `keep: all` it can only guess.
format: 1
name: change-detection
description: Did a square change its colour? The capacity of visual working memory.
background: 128
history: trial

tasks:
  squares:
    stimulus:
      kind: shapes
      background: 128
      array:
        of: {shape: square, colour: [red, green, blue, yellow, cyan, magenta, orange, white, black]}
        set_size: 4
        cell_px: 80
        jitter_px: 10
      change: colour
      test: one
    factors:
      set_size: {set: stimulus.array.set_size, values: [2, 4, 6, 8]}
    steps:
      - fixation: {ms: 500, stay: true}
      - show: {name: study, parts: [study], ms: 200, keep: all}
      - show: {name: delay, ms: 900}
      - choice: {question: "Is this square's colour the same as before, or different?", keys: {same: f, different: j}}
      - confidence: {question: "How confident are you in that answer?", min: 1, max: 4, labels: {1: guessing, 4: certain}}
      - feedback

timeline:
  - say: >-
      Coloured squares will flash. After a moment, one comes back in its place. Decide whether its colour is the
      same or different. It changes on half of the trials. First comes practice, with feedback.
  - block: {name: practice, tasks: [squares], trials_per_task: 8, practice: true, skip: [confidence]}
  - say: "From now on you get no feedback. Rate your confidence after each answer."
  - block: {name: main, tasks: [squares], trials_per_task: 40, repeats: 3, skip: [feedback], after: [rest]}
