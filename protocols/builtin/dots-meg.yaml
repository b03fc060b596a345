# The dot task of Rouault, Seow, Gillan and Fleming (2018), Biological Psychiatry 84:443, laid out for MEG or EEG as
# Gross and others (2013), NeuroImage 65:349, advise: jittered onsets, a steady gaze, and a trigger for each event.
# It replicates no recording. The times, the levels and the codes are ours.
# Run it with --option markers=serial:PORT, parallel:ADDRESS or lsl. To try it out, give markers=none.
format: 1
name: dots-meg
description: "Dots and confidence for MEG or EEG: 240 trials at jittered times, with a marker on each question and response."

tasks:
  dots:
    stimulus: {kind: dot-grid, grid: 25, base: 312, cell_px: 10, dot_px: 4, surround: 100}
    level: [15, 30, 60]
    steps:   # together at most 4,850 ms
      - fixation: {ms: 0, stay: true}   # the clock shows the cross, and the dots come at the set time
      - choice:
          question: "Which box holds more dots?"
          ms: 300
          deadline_ms: 2000
          outline_ms: 200
          marker: {left: 11, right: 12}   # by the right answer
          response_marker: {correct: 21, incorrect: 22}
      - confidence:
          question: "How confident are you?"
          min: 1
          max: 4
          labels: {1: guessing, 4: certain}
          deadline_ms: 2500
          marker: 30
          response_marker: {1: 31, 2: 32, 3: 33, 4: 34}

timeline:
  - say: "Keep your eyes on the cross. Decide which box holds more dots, and then rate your confidence. Try to blink only between trials."
  - block:
      name: run
      tasks: dots
      trials_per_task: 60
      repeats: 4
      clock: {first_ms: 2000, every_ms: {min: 5000, max: 6000}, after_ms: 2000, marker: 100}
      after: [rest]
