# Does confidence fall with accuracy when the stimuli change? The design is ours.
# The analysis finds the blocks by the names familiar and shifted, and compares tasks within the second.
format: 1
name: distribution-shift
description: Familiar dots, then other shapes, clutter, misleading sizes, and trials with no right answer.
balance: none   # with feedback, balanced sides could be counted

tasks:
  familiar:
    stimulus: {kind: dot-cloud, base: 20, size_px: [640, 320]}
    level: 3
    steps:
      - fixation: {ms: 500}
      - choice: {question: "Which side holds more shapes?", ms: 500}
      - confidence: {question: "How likely is that to be right, in percent?", min: 50, max: 100, probability: [0.5, 1]}
      - feedback
  shapes: {like: familiar, stimulus: {shape: triangle}}
  clutter: {like: familiar, stimulus: {clutter: 60}}
  conflict: {like: familiar, stimulus: {cues: {area: 0.6}}}   # the side with more dots has less ink
  equal: {like: familiar, level: 0}

timeline:
  - say: "You will see two groups of shapes. Decide which side holds more. At first you get feedback."
  - block: {name: familiar, tasks: familiar, trials_per_task: 16}
  - say: "From now on you get no feedback."
  - block: {name: shifted, tasks: [familiar, shapes, clutter, conflict, equal], trials_per_task: 12, skip: feedback}
