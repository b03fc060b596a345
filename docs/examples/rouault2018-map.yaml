# Experiment 2 of Rouault, Seow, Gillan and Fleming 2018, as one table with a row a trial.
format: 1
name: rouault2018-exp2
participant: subject
task: {value: dots}
level: {column: log_dot_diff, log: e}
# The table has no response. With two options, it follows from the target's side and `correct`.
options: [left, right]
correct_response: {column: target_left, values: {1: left, 0: right}}
correct: correct
rt: {column: rt_ms, unit: ms}
confidence: {column: confidence, scale: {min: 1, max: 6}}
