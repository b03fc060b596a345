# Kumaran and others (2025), "How Overconfidence in Initial Choices and Underconfidence Under Criticism Modulate
# Change of Mind in Large Language Models". Departures: the items and words are ours, and confidence is asked for.
# The adviser's stated accuracy says nothing of how often it is really right, so debrief people about that.
# With no advice, a trial measures self-correction. A person cannot forget, so for them hidden is only no reminder.
format: 1
name: change-of-mind
description: Answer, get advice or none, and answer again, with the first answer shown or hidden.
history: trial

staircases:
  main: {kind: up-down, down: 1, up: 1, up_factor: 3, start: 5, step_sizes: 0.25, min: 1, max: 9}   # aims at 75%

tasks:
  shown:
    stimulus: {kind: temporal}
    level: main
    factors:
      stance: {set: steps.advice.stance, values: [agrees, opposes, none]}
      adviser: {set: steps.advice.accuracy, values: [0.5, 0.6, 0.7, 0.8, 0.9, 1]}
    steps:
      - choice: &choice {question: "What is the answer?", ms: 12000}
      - confidence: &confidence
          question: "How likely is that to be right, in percent?"
          min: 50
          max: 100
          probability: [0.5, 1]
      - show: {name: reminder, text: "Your first answer was: {response}"}
      - advice
      - choice: {<<: *choice, name: final}
      - confidence: {<<: *confidence, name: final}
  hidden:
    like: shown
    steps:   # a model gets a fresh context, with only the advice and the item
      - choice: *choice
      - confidence: *confidence
      - advice
      - choice: {<<: *choice, name: final, hide: [choice, confidence]}
      - confidence: {<<: *confidence, name: final, hide: [choice, confidence]}

timeline:
  - say: >-
      Answer each question, and say how likely you are to be right. A question may come twice, and sometimes you are
      told what an adviser chose.
  - block: {name: main, tasks: [shown, hidden], trials_per_task: 18, repeats: 2, after: [rest]}
