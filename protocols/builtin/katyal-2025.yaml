# Katyal, Huys, Dolan and Fleming (2025), "Distorted learning from local metacognition supports transdiagnostic
# underconfidence", experiment 2. The rates of feedback are from the authors' simulation.
# Ours, since the originals were not available: both stimuli, their staircases, the timing and the words.
# Departures: confidence is a probability, as the learning model needs. There are no questionnaires.
# A model no longer has the studied shapes when memory is tested, so it can only guess there.
# To let it keep them, which tests comparison instead: --set tasks.memory.steps.show.keep=all
format: 1
name: katyal-2025
description: "Katyal and others (2025), experiment 2: perception and memory, with true but selective feedback."
balance: none   # with feedback, balanced sides could be counted

# The intervention's task, the test's task, and which intervention comes first.
groups:
  - perception-perception-positive
  - perception-perception-negative
  - perception-memory-positive
  - perception-memory-negative
  - memory-perception-positive
  - memory-perception-negative
  - memory-memory-positive
  - memory-memory-negative

staircases:
  dots: {kind: up-down, down: 2, up: 1, start: 12, scale: log, step_sizes: [0.4, 0.2, 0.1], min: 1, max: 40}
  blocks: {kind: up-down, down: 2, up: 1, start: 4, step_sizes: 1, min: 1, max: 8}

tasks:
  perception:
    stimulus: {kind: dot-cloud, layout: intermixed, base: 40, size_px: [400, 400]}
    level: dots
    steps:
      - fixation: {ms: 500}
      - choice: {question: "Of which colour are there more dots?", ms: 1000}
      - confidence: &confidence
          question: "How likely is it that your answer is right, in percent?"
          min: 50
          max: 100
          probability: [0.5, 1]
          labels: {50: a guess, 100: certain}
      - feedback: &silent {after_correct: 0, after_incorrect: 0}   # an intervention block sets its own rates
  memory:
    stimulus: {kind: shape-memory}
    level: blocks
    steps:
      - show: {text: "Study these shapes.", parts: [study], ms: 3000}
      - fixation: {ms: 500}
      - choice: {question: "Which of the two was among the shapes that you just studied?"}
      - confidence: *confidence
      - feedback: *silent

timeline:
  - say: >-
      There are two tasks. In one, you decide which of two colours has more dots. In the other, you study some shapes,
      and then decide which of two was among them. Rate your confidence after each answer. In some blocks, some of your
      answers get feedback. After each block, estimate what percentage you got right.
  # The analysis finds the blocks by the names baseline, positive, negative and test.
  - shuffle:
      vary: {tasks: [perception, memory]}
      block: &block
        name: baseline
        trials_per_task: 40
        after:
          - estimate: {question: "What percentage of this block did you get right?", min: 0, max: 100}
  - by_group:
      perception-perception-positive:
        - &perception-up
          block: &up {<<: *block, name: positive, tasks: perception, feedback: {after_correct: 0.317, after_incorrect: 0.086}}
        - &perception-test
          block: &test {<<: *block, name: test, tasks: perception, trials_per_task: 20}
        - &perception-down
          block: &down {<<: *block, name: negative, tasks: perception, feedback: {after_correct: 0.035, after_incorrect: 0.776}}
        - *perception-test
      memory-memory-positive:
        - &memory-up {block: {<<: *up, tasks: memory}}
        - &memory-test {block: {<<: *test, tasks: memory}}
        - &memory-down {block: {<<: *down, tasks: memory}}
        - *memory-test
      perception-perception-negative: [*perception-down, *perception-test, *perception-up, *perception-test]
      perception-memory-positive: [*perception-up, *memory-test, *perception-down, *memory-test]
      perception-memory-negative: [*perception-down, *memory-test, *perception-up, *memory-test]
      memory-perception-positive: [*memory-up, *perception-test, *memory-down, *perception-test]
      memory-perception-negative: [*memory-down, *perception-test, *memory-up, *perception-test]
      memory-memory-negative: [*memory-down, *memory-test, *memory-up, *memory-test]
