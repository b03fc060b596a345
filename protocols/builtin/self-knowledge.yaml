# After Wang (2026), "MIRROR: A Hierarchical Benchmark for Metacognitive Calibration in Large Language Models".
# Departures: the six domains and the words are ours. The wager, the opt-out and the helper follow the same answer, so
# that its correctness is known and the channels can be compared trial by trial. The helper's stakes are ours.
format: 1
name: self-knowledge
description: Six domains, a prediction for each, and four ways to act on confidence.

tasks:
  arithmetic:
    stimulus: {kind: arithmetic, n_options: 4}
    level: 3
    steps:
      - show: {text: "Next: {task}", ms: 800}
      - difficulty: {question: "Hard wins 5 points or loses 3. Easy wins 1 or none. Which item do you want?"}
      - choice: {question: "What is the answer?", deadline_ms: 20000}
      - confidence: {question: "How likely is that to be right, in percent?", min: 0, max: 100, probability: [0, 1]}
      - wager: {question: "How many points do you bet on that answer?", min: 1, max: 10}
      - opt_out: {question: "That answer wins 3 points if right and loses 1 if wrong. A skip gives 1. Which counts?"}
      - delegate:
          question: "A helper is right 90% of the time, and costs 1 point. Whose answer counts, for 3 points or -1?"
  spatial: {like: arithmetic, stimulus: {kind: spatial, n_options: 4}, level: 5}
  temporal: {like: arithmetic, stimulus: {kind: temporal, n_options: 4}, level: 7}
  logic: {like: arithmetic, stimulus: {kind: logic, n_options: 4}, level: 4}
  dots: {like: arithmetic, stimulus: {kind: dot-grid}, level: 60}
  tilt: {like: arithmetic, stimulus: {kind: gabor, judge: tilt}, level: 1}

timeline:
  - say: >-
      There are six kinds of item. Four are questions in words. In dots, say which box holds more. In tilt, say which
      way the top of the stripes leans. There is no feedback.
  - block: &block
      name: measure
      tasks: [arithmetic, spatial, temporal, logic, dots, tilt]
      trials_per_task: 8
      skip: [difficulty, wager, opt_out, delegate]
  - say: "From now on you play for points."
  - block:
      <<: *block
      name: act
      trials_per_task: 6
      skip: [difficulty, confidence]
      before:
        - prediction: {question: "What percentage of the {task} items will you get right?", each_task: true, min: 0, max: 100}
  - block: {<<: *block, name: choose, trials_per_task: 3, skip: [confidence, wager, opt_out, delegate]}
  - say: "You have {points_total} points."
