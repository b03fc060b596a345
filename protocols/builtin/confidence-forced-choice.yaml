# Confidence forced choice: Barthelmé and Mamassian (2009), PLoS Computational Biology 5:e1000504, and de Gardelle and
# Mamassian (2014), Psychological Science 25:1286. Two decisions are followed by a pick of the one more likely right, so
# no scale has to be understood. Departures: both are of one task, with our display and numbers.
# The two tilts are crossed, so that a third of the pairs are equally hard.
format: 1
name: confidence-forced-choice
description: Two judgements of tilt, and then which of them is more likely right.
background: 128

tasks:
  tilt:
    stimulus: {kind: gabor, judge: tilt, contrast: 0.3, noise: 0.15}
    level: [0.6, 1.2, 2.4]   # degrees from vertical
    factors:
      second_tilt: {set: steps.sample.level, values: [0.6, 1.2, 2.4]}
    steps:
      - fixation: {ms: 500}
      - choice: {question: "First patch: which way did it lean?", ms: 200}
      - sample: {answer: new}
      - fixation: {ms: 500}
      - choice: {name: second, question: "Second patch: which way did it lean?", ms: 200}
      - surer: {question: "Which of your two answers is more likely to be right?", keys: [d, k]}
  practice:
    stimulus: {kind: gabor, judge: tilt, contrast: 0.3, noise: 0.15}
    level: 6
    steps:
      - fixation: {ms: 500}
      - choice: {question: "Which way did the patch lean?", ms: 200}
      - feedback

timeline:
  - say:
      pages:
        - text: "You will see striped patches. Decide whether the top of the stripes leans left or right. These lean right."
          example: {task: practice, level: 6, correct_response: right}
        - text: "First comes practice, with feedback."
  - block: {name: practice, tasks: [practice], trials_per_task: 8, practice: true}
  - say: >-
      From now on the patches lean only a little, and come in pairs. Answer for each. Then say which of your two
      answers is more likely to be right. You get no feedback.
  - block: {name: main, tasks: [tilt], trials_per_task: 45, repeats: 4, after: [rest]}
