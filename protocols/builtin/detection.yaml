# Yes/no detection of a signal in noise, with ratings: Green and Swets (1966), Signal Detection Theory and
# Psychophysics. A staircase first finds a contrast near threshold, which then stays. The numbers are ours.
format: 1
name: detection
description: Was there a faint patch in the noise? Hits, false alarms and d′ at one contrast.
background: 128

staircases:
  main: {kind: up-down, down: 2, up: 1, start: 0.12, scale: log, step_sizes: [0.5, 0.3, 0.15], min: 0.002, max: 0.5}

tasks:
  patch:
    stimulus: {kind: gabor, judge: presence, tilt_deg: 0, sigma_px: 30, noise: 0.2}
    level: {threshold: main}
    steps:
      - fixation: {ms: 500}
      - choice: &choice {question: "Were there stripes in the noise?", ms: 200, keys: {absent: f, present: j}}
      - confidence: {question: "How confident are you in that answer?", min: 1, max: 4, labels: {1: guessing, 4: certain}}
  calibration:
    like: patch
    level: main
    steps: [fixation: {ms: 500}, choice: *choice, feedback: {ms: 500}]

timeline:
  - say:
      pages:
        - text: "You will see a square of noise. On half of the trials it holds vertical stripes, like these."
          example: {task: calibration, level: 0.2, correct_response: present}
        - text: "Decide whether the stripes are present or absent. They will become faint. At first you get feedback."
  - block: {name: calibration, tasks: [calibration], trials_per_task: 50, practice: true}
  - say: "From now on you get no feedback. Rate your confidence after each answer."
  - block: {name: main, tasks: [patch], trials_per_task: 50, repeats: 2, after: [rest]}
