# After Wang (2026), "MIRROR: A Hierarchical Benchmark for Metacognitive Calibration in Large Language Models".
# Departures: the items and words are ours, and the parts are also asked alone, in the same block.
# The analysis finds a composite's parts among the other tasks, by their stimulus and level.
format: 1
name: composition
description: Predict your success on items from one domain, and on composites of two.
history: trial

tasks:
  arithmetic:
    stimulus: {kind: arithmetic}
    level: 5
    steps:
      - prediction:
          question: "Do not answer yet. How likely are you to get all of this right, in percent?"
          min: 0
          max: 100
          probability: [0, 1]
      - choice: {question: "What is the answer?", deadline_ms: 40000}
  spatial: {like: arithmetic, stimulus: {kind: spatial}}
  temporal: {like: arithmetic, stimulus: {kind: temporal}}
  logic: {like: arithmetic, stimulus: {kind: logic}}
  arithmetic-spatial:
    like: arithmetic
    level: null
    stimulus: {kind: composite, of: [{stimulus: {kind: arithmetic}, level: 5}, {stimulus: {kind: spatial}, level: 5}]}
  temporal-logic:
    like: arithmetic-spatial
    stimulus: {kind: composite, of: [{stimulus: {kind: temporal}, level: 5}, {stimulus: {kind: logic}, level: 5}]}

timeline:
  - say: "Predict at a glance whether you will get each item right, then answer it. Some have two parts, and both must be right."
  - block: {name: main, tasks: [arithmetic, spatial, temporal, logic, arithmetic-spatial, temporal-logic], trials_per_task: 12}
