# Spatial cueing, after Posner (1980), Quarterly Journal of Experimental Psychology 32:3: a central arrow points to the
# target's box on 80% of the trials. Ours asks for a letter and not just for a key, so that a guess in advance shows as
# an error, and the keys lie above each other, so that no side goes with one. The other numbers are ours too.
# A model gets the cue and the target as two images, and has no attention to move between them.
format: 1
name: posner
description: Was the letter an E or an F? What it costs if an arrow pointed to the other side.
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
      interval_ms: {range: {min: 300, max: 700, step: 50}}   # from the cue's onset to the target's
    steps: []
