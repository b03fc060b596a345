# A protocol says all that a session does, for people and models alike. Times are in milliseconds.
# After each change, `yoked check` names any fault and `yoked preview` draws the screens.
format: 1
name: starter
description: Which box holds more dots, and how likely is that answer to be right?

# A staircase makes trials harder after right answers and easier after errors.
# Two down and one up settles near 71% correct.
staircases:
  main: {kind: up-down, down: 2, up: 1, start: 70, scale: log, step_sizes: [0.4, 0.2, 0.1], min: 1, max: 300}

# A task is a stimulus, how easy it is, and the steps of one trial.
tasks:
  dots:
    stimulus: {kind: dot-grid}   # two boxes of dots
    level: main                  # the difference in dots: a staircase, a number, or a list such as [20, 40, 80]
    steps:
      - fixation: {ms: 500}
      - choice:
          question: "Which box holds more dots?"
          ms: 300                # how long a person sees the dots; a model has no such limit
          keys: {left: f, right: j}
      - confidence:
          question: "How likely is it that your answer is right, in percent?"
          min: 50
          max: 100
          probability: [0.5, 1]  # what the two ends mean, so that confidence can be compared with accuracy
          labels: {50: a guess, 100: certain}

# The timeline is the session from start to end.
timeline:
  - say: "You will see two boxes of dots. Decide which box holds more, and then say how sure you are."
  - block:
      name: main
      tasks: [dots]
      trials_per_task: 20
      repeats: 3                 # three blocks of 20 trials
      after:                     # asked at the end of each block
        - estimate: {question: "What percentage of this block did you get right?", min: 0, max: 100}
