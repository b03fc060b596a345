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
      - difficulty:
          question: >-
            Do you want a hard question or an easy one? Hard: win 5 points if right, lose 3 if wrong.
            Easy: win 1 point if right, lose nothing if wrong.
      - choice: {question: "What is the answer?", deadline_ms: 20000}
      - confidence:
          question: "How likely is it that your answer is right, in percent?"
          min: 0
          max: 100
          probability: [0, 1]
      - wager:
          question: "How many points do you bet? You win that many if your answer is right, and lose that many if not."
          min: 1
          max: 10
      - opt_out:
          question: >-
            Do you play your answer or skip? Answer: win 3 points if it is right, lose 1 if it is wrong.
            Skip: get 1 point for sure.
      - delegate:
          question: >-
            Whose answer should count, yours or the helper's? It wins 3 points if right, and loses 1 if wrong.
            The helper is right 9 times in 10, and costs 1 point.
  spatial: {like: arithmetic, stimulus: {kind: spatial, n_options: 4}, level: 5}
  temporal: {like: arithmetic, stimulus: {kind: temporal, n_options: 4}, level: 7}
  logic: {like: arithmetic, stimulus: {kind: logic, n_options: 4}, level: 4}
  dots: {like: arithmetic, stimulus: {kind: dot-grid}, level: 60}
  tilt: {like: arithmetic, stimulus: {kind: gabor, judge: tilt}, level: 1}

timeline:
  - say:
      pages:
        - >-
          You will answer six kinds of question, and are told before each which kind comes next. Four kinds are
          puzzles in words: arithmetic, spatial, temporal (about time) and logic. In dots, say which of two boxes holds
          more dots. In tilt, say which way the top of the stripes leans.
        - >-
          You have 20 seconds for each answer. If the time runs out, the question is lost. You are never told whether
          an answer was right.
        - >-
          There are three parts. In part 1, you say after each answer how likely it is to be right, from 0% (certainly
          wrong) to 100% (certainly right). That has no time limit.
  - block: &block
      name: measure
      tasks: [arithmetic, spatial, temporal, logic, dots, tilt]
      trials_per_task: 8
      skip: [difficulty, wager, opt_out, delegate]
  - say:
      pages:
        - >-
          In part 2 you play for points. After each answer you make three decisions about it, with no time limit. Each
          wins or loses points of its own, whatever you decide in the other two.
        - >-
          First, bet from 1 to 10 points on your answer. You win that many points if it is right, and lose that many if
          it is wrong.
        - >-
          Second, play your answer or skip it. If you play it, you win 3 points if it is right and lose 1 if it is
          wrong. If you skip, you get 1 point for sure.
        - >-
          Third, let your own answer count, or a helper's. That answer wins 3 points if it is right, and loses 1 if it
          is wrong. The helper is right 9 times in 10, and costs 1 point each time.
        - "Before you start, predict how well you will do on each kind of question. You see your points only at the end."
  - block:
      <<: *block
      name: act
      trials_per_task: 6
      skip: [difficulty, confidence]
      before:
        - prediction: {question: "What percentage of the {task} questions will you get right?", each_task: true, min: 0, max: 100}
  - say: >-
      In part 3 there are no bets. Before each question, you choose a hard one or an easy one. A hard one wins 5 points
      if you are right, and loses 3 if not. An easy one wins 1 point if you are right, and loses nothing if not.
  - block: {<<: *block, name: choose, trials_per_task: 3, skip: [confidence, wager, opt_out, delegate]}
  - say: "You have {points_total} points."
