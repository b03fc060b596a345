# The illusion of Müller-Lyer (1889), measured with two interleaved staircases. The numbers are ours.
# The level is the lower line's length. The upper one has 200 px, so the illusion is the PSE minus 200.
format: 1
name: muller-lyer
description: Is the lower line shorter or longer? The point of subjective equality of an illusion.

staircases:
  rising: {kind: up-down, follows: longer, down: 1, start: 160, step_sizes: [24, 12, 6]}
  falling: {kind: up-down, follows: longer, down: 1, start: 320, step_sizes: [24, 12, 6]}

tasks:
  lines:
    stimulus:
      kind: shapes
      size_px: [520, 300]
      shapes:
        # Each line shifts sideways at random, so that their ends cannot be lined up.
        - {shape: line, size_px: 200, angle_deg: 90, fins_deg: 140, fin_px: 40, y_px: 70, x_px: {min: -40, max: 40}}
        - {shape: line, size_px: 200, angle_deg: 90, fins_deg: 40, fin_px: 40, y_px: -70, x_px: {min: -40, max: 40}}
    level: [rising, falling]
    level_sets: {set: stimulus.shapes.1.size_px, min: 100, max: 400}
    steps:
      - fixation: {ms: 800}
      - choice:
          question: "Does the lower horizontal line look shorter or longer than the upper one?"
          options: [shorter, longer]
          keys: {shorter: f, longer: j}

timeline:
  - say:
      pages:
        - text: "You will see two horizontal lines with fins. Compare the horizontal lines alone, and leave out the fins."
          example: {task: lines, level: 340}
        - text: "Go by how they look, and do not measure. There is no right or wrong answer."
  - block: {name: main, tasks: [lines], trials_per_task: 60, repeats: 2, after: [rest]}
