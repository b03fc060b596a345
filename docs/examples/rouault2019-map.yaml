# Experiment 3 of Rouault, Dayan and Fleming 2019: two tasks a block, of which one is chosen afterwards.
format: 1
name: rouault2019-exp3
participant: subject
block: block
task:
  column: [dot_diff, feedback]
  values: {60-1: easy-feedback, 24-1: hard-feedback, 60-0: easy, 24-0: hard}
level: dot_diff
correct_response: stimulus
response: response
correct: correct
feedback: feedback
rt: {column: rt_ms, unit: ms}
confidence: {column: confidence, scale: {min: 0.5, max: 1, probability: [0.5, 1]}}
confidence_rt: {column: conf_rt_ms, unit: ms}
keep:
  - {column: rt_outlier, type: bool, help: Whether the response time lies 3 SD from the participant's mean.}
blocks:
  # `chosen_task` is 1 or 2, as the column `task` is.
  chosen: {column: chosen_task, among: task}
  keep:
    - {column: pairing, help: Which of the six pairs of conditions the block holds.}
    - {column: task, name: task_number, help: "The task's place in its pairing, 1 or 2."}
