# McWilliams, Bibby, Steinbeis, David and Fleming 2023: a table of trials, and one of self-ratings for each task.
format: 1
name: mcwilliams2023
participant: subject
task: task
block: task
level: difficulty
correct: correct
rt: {column: rt_ms, unit: ms}
confidence: {column: confidence, scale: {min: -100, max: 100}}
confidence_rt: {column: conf_rt_ms, unit: ms}
keep:
  - {column: trial, name: source_trial, help: The trial's number in the source.}
blocks:
  file: mcwilliams2023_globals.csv
  participant: subject
  task: task
  prediction: {column: global_pre, scale: {min: 0, max: 10}}
  estimate: {column: global_post, scale: {min: 0, max: 10}}
