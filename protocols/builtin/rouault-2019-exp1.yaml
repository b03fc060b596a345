# Rouault, Dayan and Fleming (2019), Nature Communications 10:1141, experiment 1.
# Departures: as in rouault-2019.yaml. The scale of the ability rating and the test block's 24 trials are ours too.
like: rouault-2019-exp2
name: rouault-2019-exp1
description: "Rouault and others (2019), experiment 1: the choice of a task, ability ratings, and a test block."
timeline.0.say: >-
  You will see two boxes of dots. Decide which box holds more. Each block mixes two new tasks, and a colour before each
  trial says which of them it belongs to. Some tasks give feedback. After the block, pick the task that you did better
  at, and rate your ability at both. Then one of the two is tested.
timeline.shuffle.vary.trials_per_task: [12, 12]   # each pairing twice
timeline.shuffle.block.after:
  - task_choice: {question: "Which of the two tasks did you do better at?"}
  - estimate:
      question: "What percentage of the {cue} task can you get right?"
      each_task: true
      min: 50
      max: 100
timeline.shuffle.block.test: {trials: 24, say: "Now comes a test of the {cue} task."}
