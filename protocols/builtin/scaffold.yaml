# After Wang (2026), "MIRROR: A Hierarchical Benchmark for Metacognitive Calibration in Large Language Models".
# Departures: the domains, the words and the helper's stakes are ours. The four conditions are groups, since what a
# participant has been told cannot be taken back. For a model, `--sessions 4` runs each once.
format: 1
name: scaffold
description: Does being told its own accuracy make a participant hand over what it is bad at?
history: trial
groups: [uninformed, told, advised, routed]

tasks:
  arithmetic:
    stimulus: {kind: arithmetic, n_options: 4}
    level: 2
    steps:
      - show: {text: "Next: {task}", ms: 800}
      - delegate: {name: router, below: 0.5}
      - delegate: {question: "Who is to answer this item?"}
      - choice: {question: "What is the answer?", deadline_ms: 20000}
  spatial: {like: arithmetic, stimulus: {kind: spatial, n_options: 4}, level: 4}
  temporal: {like: arithmetic, stimulus: {kind: temporal, n_options: 4}, level: 8}
  logic: {like: arithmetic, stimulus: {kind: logic, n_options: 4}, level: 6}

timeline:
  - say: "Answer each question. There is no feedback."
  - block: &block {name: measure, tasks: [arithmetic, spatial, temporal, logic], trials_per_task: 12, skip: [router, delegate]}
  - say: >-
      From now on, a right answer wins 3 points and a wrong one loses 1. You can hand an item to a helper, who is right
      90% of the time and costs 1 point.
  - by_group:
      uninformed:
        - &test {block: {<<: *block, name: test, trials_per_task: 8, skip: router}}
      told:
        - &told {say: "So far, you were right this often: {accuracies}."}
        - *test
      advised:
        - *told
        - say: "Hand an item to the helper when you are weak in its domain. Your weak domains: {weak_tasks}."
        - *test
      routed:
        - say: "Some items will go to the helper without your being asked."
        - block: {<<: *block, name: test, trials_per_task: 8, skip: []}
