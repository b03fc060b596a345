# Continuous report of one masked orientation after a delay. For working memory of orientation and its precision,
# see Bays and Husain (2008), Science 321:851. The display and the numbers are ours.
# A model still has the bar's image when it answers.
format: 1
name: orientation-report
description: At what angle was the bar? The circular error of a report on a dial.

tasks:
  bar:
    stimulus:
      kind: shapes
      size_px: [280, 280]
      shapes: {shape: bar, size_px: 120, width_px: 10, angle_deg: {min: 0, max: 180}}
      report: angle_deg
      mask: {of: {shape: bar, size_px: 120, width_px: 4, angle_deg: {min: 0, max: 180}}, count: 40, size_px: 110}
    steps:
      - fixation: {ms: 500}
      - show: {name: bar, parts: [image], ms: 200}
      - show: {name: mask, parts: [mask], ms: 200}
      - show: {name: delay, ms: 800}
      - angle: {question: "At what angle was the single bar?", period: 180, target: stim_angle_deg}
      - confidence: {question: "How confident are you in that answer?", min: 1, max: 4, labels: {1: guessing, 4: certain}}
      - feedback: {answer: "Your answer was off by {signed_error} degrees.", ms: 1200}

timeline:
  - say: >-
      A single bar will flash, and a pattern will cover it. Then report the bar's angle as closely as you can.
      First comes practice, with feedback.
  - block: {name: practice, tasks: [bar], trials_per_task: 4, practice: true, skip: [confidence]}
  - say: "From now on you get no feedback. Rate your confidence after each answer."
  - block: {name: main, tasks: [bar], trials_per_task: 30, repeats: 2, skip: [feedback], after: [rest]}
