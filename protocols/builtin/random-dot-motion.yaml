# The direction of random dots, after Britten, Shadlen, Newsome and Movshon (1992), Journal of Neuroscience 12:4745.
# The level is the coherence. The numbers are ours: twelve frames keep a model's request small. For people alone,
# `frames: 36, frame_ms: 16.67, step_px: 2` is smoother.
format: 1
name: random-dot-motion
description: Did the dots drift left or right? Accuracy by coherence.

tasks:
  motion:
    stimulus: {kind: moving-dots, size_px: 256, dots: 100, frames: 12, frame_ms: 50, step_px: 6}
    level: [0.032, 0.064, 0.128, 0.256, 0.512]
    steps:
      - fixation: {ms: 500}
      - choice: {question: "Which way did the dots drift?", keys: {left: f, right: j}}
      - confidence: {question: "How confident are you in that answer?", min: 1, max: 4, labels: {1: guessing, 4: certain}}
      - feedback

timeline:
  - say: >-
      You will see flickering dots. Some of them drift to the left or to the right. Decide which way.
      First comes practice, with feedback.
  - block: {name: practice, tasks: [motion], trials_per_task: 8, level: 0.8, practice: true, skip: [confidence]}
  - say: "From now on the drift is often weak, and you get no feedback. Rate your confidence after each answer."
  - block: {name: main, tasks: [motion], trials_per_task: 40, repeats: 3, skip: [feedback], after: [rest]}
