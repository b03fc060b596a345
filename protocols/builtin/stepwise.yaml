# Monitoring while working: after each look comes an answer, a rating, and the choice to stop or to go on at a cost.
# The design is ours, and its levels and times have not been piloted on people.
# With --option reason_first=true, each round is another stretch of a model's reasoning.
format: 1
name: stepwise
description: Up to three rounds on each item, with the choice to stop or go on.
history: trial
balance: session

tasks:
  logic:
    stimulus: {kind: logic}
    level: [3, 5, 7]
    steps:
      - choice: &choice {question: "What is the answer?", ms: 10000}
      - confidence: &confidence
          question: "How likely is that to be right, in percent?"
          min: 50
          max: 100
          probability: [0.5, 1]
      - go_on: &go_on {question: "Stop here, or continue with another look for 1 point?", cost: 1}
      - choice: {<<: *choice, name: second}
      - confidence: {<<: *confidence, name: second}
      - go_on: {<<: *go_on, name: second}
      - choice: {<<: *choice, name: third}
      - confidence: {<<: *confidence, name: third}
      - points: {correct: 10, text: ""}

timeline:
  - say: "Answer each question. You can then look again, up to twice, for 1 point each. A right last answer wins 10."
  - block: {name: main, tasks: logic, trials_per_task: 36, after: [say: "You have {points_total} points."]}
