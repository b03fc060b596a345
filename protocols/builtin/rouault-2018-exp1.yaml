# Rouault, Seow, Gillan and Fleming (2018), Biological Psychiatry 84:443, experiment 1.
# Departures: as in rouault-2018.yaml. The practice levels were not available; ours come from the same 70.
like: rouault-2018
name: rouault-2018-exp1
description: "Rouault and others (2018), experiment 1: differences of 1 to 70 dots, with confidence from 1 to 11."
staircases: {}
tasks.dots.level: [
  1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24,
  25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47, 48,
  49, 50, 51, 52, 53, 54, 55, 56, 57, 58, 59, 60, 61, 62, 63, 64, 65, 66, 67, 68, 69, 70]
tasks.dots.steps.confidence:
  question: "How confident are you in that answer?"
  min: 1
  max: 11
  labels: {1: certainly wrong, 11: certainly correct}
