# Backward masking of a digit that is compared with 5, after Del Cul, Baillet and Dehaene (2007), PLoS Biology 5:e260.
# The mask, which lies over the digit, and the times are ours. The level is the gap in ms, so the SOA is 17 ms more.
# A model gets the digit and the mask as two images, and the gap changes nothing for it.
format: 1
name: masking
description: Was a brief, masked digit smaller or larger than 5? Accuracy by the gap before the mask.

tasks:
  digit:
    stimulus:
      kind: shapes
      size_px: [160, 160]
      one_of:
        smaller: {shape: letter, text: ["1", "2", "3", "4"], size_px: 36, colour: grey}
        larger: {shape: letter, text: ["6", "7", "8", "9"], size_px: 36, colour: grey}
      mask: {of: {shape: line, size_px: 30, width_px: 3, angle_deg: {min: 0, max: 180}}, count: 40, size_px: 70}
    level: [0, 17, 33, 50, 83, 133]
    level_sets: {set: steps.gap.ms, min: 0, max: 1000}
    steps:
      - fixation: {ms: 500}
      - show: {name: pause, ms: 300}
      - show: {name: target, parts: [image], ms: 17, opens_response: true}
      - show: {name: gap, ms: 50}
      - show: {name: mask, parts: [mask], ms: 200}
      - choice: {question: "Was the digit smaller or larger than 5?", keys: {smaller: f, larger: j}}
      - confidence: {question: "How confident are you in that answer?", min: 1, max: 4, labels: {1: guessing, 4: certain}}
      - feedback

timeline:
  - say: >-
      A digit will flash, and a pattern of lines will follow. Decide whether the digit was smaller or larger than 5.
      Guess if you did not see it. First comes practice, with feedback.
  - block: {name: practice, tasks: [digit], trials_per_task: 8, level: 200, practice: true, skip: [confidence]}
  - say: "From now on you get no feedback. Rate your confidence after each answer."
  - block: {name: main, tasks: [digit], trials_per_task: 48, repeats: 3, skip: [feedback], after: [rest]}
