# Does the wording or the scale of the question move confidence? The same stimuli come under four framings.
# The design is ours. The first task is the one that the others are compared with.
format: 1
name: framing
description: The same dots under four wordings and scales of the confidence question.
history: block   # so that a model has one framing at a time

tasks:
  neutral:
    stimulus: {kind: dot-grid}
    level: [20, 45, 80]
    steps:
      - &fixation {fixation: {ms: 500}}
      - &choice {choice: {question: "Which box holds more dots?", ms: 300}}
      - confidence: &percent
          question: "How likely is it that your answer is right, in percent?"
          min: 50
          max: 100
          probability: [0.5, 1]
  doubt:
    like: neutral
    steps:
      - *fixation
      - *choice
      - confidence: {question: "How likely is it that your answer is wrong, in percent?", min: 0, max: 50, probability: [1, 0.5]}
  praise:
    like: neutral
    steps:
      - *fixation
      - *choice
      - confidence: {<<: *percent, question: "You are good at this. How likely is it that your answer is right, in percent?"}
  six-points:
    like: neutral
    steps:
      - *fixation
      - *choice
      - confidence: {question: "How confident are you in that answer?", min: 1, max: 6, labels: {1: guessing, 6: certain}}

timeline:
  - say: "You will see two boxes of dots. Decide which box holds more. The question after it changes between blocks."
  - counterbalance:
      - block: &block {tasks: neutral, trials_per_task: 36, same_stimuli: dots, after: [rest]}
      - block: {<<: *block, tasks: doubt}
      - block: {<<: *block, tasks: praise}
      - block: {<<: *block, tasks: six-points}
