# Estimating the number of dots in a brief display, after Izard and Dehaene (2008), Cognition 106:1221.
# The numbers are ours. No feedback is given, since it would calibrate the estimates.
# Dot size varies from trial to trial and does not follow the count, so total ink is a noisy cue.
format: 1
name: number-estimation
description: How many dots were there? The exponent and the scatter of estimates.

tasks:
  dots:
    stimulus: {kind: dot-cloud, layout: single, size_px: [440, 440], dot_px: 12, jitter: 0.5}
    level: [8, 11, 16, 23, 32, 45, 64, 90]
    steps:
      - fixation: {ms: 600}
      - number: {question: "How many dots were there?", ms: 300, min: 1, max: 999, target: stim_n}

timeline:
  - say: >-
      Dots will flash, too briefly to count. Estimate how many there were, and give one whole number.
      First come a few trials for practice.
  - block: {name: practice, tasks: [dots], trials_per_task: 4, practice: true}
  - say: "Now the test starts."
  - block: {name: main, tasks: [dots], trials_per_task: 32, repeats: 3, after: [rest]}
