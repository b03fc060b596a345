# Spatial cueing, after Posner (1980), Quarterly Journal of Experimental Psychology 32:3: a central arrow points to the
# target's place on 80% of the trials. Ours asks which letter came, so that a key pressed in advance shows as an error,
# and its keys are up and down, so that neither goes with a side. The other numbers are ours too.
# A model gets the cue and the target as two images, untimed.
format: 1
name: posner
description: Was the letter an E or an F? What it costs if an arrow pointed to the other ring.
history: trial

tasks:
  cueing:
    conditions:
      weight: times
      factors: validity
      rows:
        - [validity, arrow_deg, target_x_px, times]
        - [valid, 270, -220, 4]
        - [valid, 90, 220, 4]
        - [invalid, 90, -220, 1]
        - [invalid, 270, 220, 1]
    factors:
      letter: {values: [E, F]}
      interval_ms: {range: {min: 300, max: 700, step: 50}}   # from the cue's onset to the target's
    steps:
      - show:
          ms: 700
          shapes:
            - &left {shape: ring, size_px: 90, x_px: -220, colour: grey}
            - &right {shape: ring, size_px: 90, x_px: 220, colour: grey}
            - {shape: letter, text: "+", size_px: 24}
      - show: {name: cue, ms: "{interval_ms}", shapes: [*left, *right, &arrow {shape: arrow, size_px: 50, angle_deg: "{arrow_deg}"}]}
      - choice:
          question: ""
          shapes: [*left, *right, *arrow, {shape: letter, text: "{letter}", size_px: 32, x_px: "{target_x_px}"}]
          options: [E, F]
          keys: [up, down]
          target: letter
          deadline_ms: 2000
          outline_ms: 0
          show_keys: false   # their onset would draw the eyes
      - feedback: {ms: 500}

timeline:
  - say:
      - "Keep your eyes on the middle. An arrow will point to the ring in which a letter is likely to come."
      - "Say whether it is an E (at a keyboard, the up arrow) or an F (down). Be quick, but avoid errors."
  - block: {name: practice, tasks: cueing, trials_per_task: 20, practice: true}
  - say: "Now the test starts, without feedback."
  - block: {name: main, tasks: cueing, trials_per_task: 60, repeats: 4, skip: feedback, after: [rest]}
