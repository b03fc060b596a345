# Evidence after the decision: Fleming, van der Putten and Daw (2018), Nature Neuroscience 21:617, and Rollwage, Dolan
# and Fleming (2018), Current Biology 28:4014. As in the first, three strengths of motion before the choice are crossed
# with three after it, which always go the same way. Departures: the levels are fixed and ours, the clips have few
# frames to keep a model's request small, the scale has six points, and no points are paid.
format: 1
name: post-decision
description: Choose a direction, see more of the same motion, and only then rate the choice.

tasks:
  motion:
    stimulus: {kind: moving-dots, size_px: 256, dots: 100, frames: 6, frame_ms: 50, step_px: 6}
    level: [0.06, 0.12, 0.24]
    factors:
      later: {set: steps.sample.level, values: [0.06, 0.12, 0.24]}
    steps:
      - fixation: {ms: 500}
      - choice: &choice {question: "Which way did the dots drift?", keys: {left: f, right: j}, outline_ms: 100}
      - sample: {answer: same}
      - show: {parts: [clip]}
      - show: {ms: 200}
      - confidence:
          question: "How likely is it that your answer was right?"
          min: 1
          max: 6
          labels: {1: certainly wrong, 6: certainly right}
          probability: [0, 1]
  practice:
    like: motion
    level: 0.7
    factors: {}
    steps: [fixation: {ms: 500}, choice: *choice, feedback]

timeline:
  - say: >-
      You will see flickering dots. Some of them drift to the left or to the right. Decide which way.
      First comes practice, with feedback.
  - block: {name: practice, tasks: [practice], trials_per_task: 8, practice: true}
  - say: >-
      From now on the drift is weak. After your answer you see the dots once more, and they always drift the same way
      as before. Then say how likely your answer is to be right. If you now think it was wrong, use the low end.
  - block: {name: main, tasks: [motion], trials_per_task: 45, repeats: 4, after: [rest]}
