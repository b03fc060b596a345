# Rouault, Dayan and Fleming (2019), Nature Communications 10:1141, experiment 3.
# Ours, since the original was not available: the cue, the words and the timing, which follows Rouault 2018.
# Each block deals its two colours anew, so that a colour says nothing of a task's condition.
format: 1
name: rouault-2019
description: "Rouault and others (2019), experiment 3: two cued tasks a block, confidence, and the choice of a task."
balance: none   # with feedback, balanced sides could be counted
history: block  # each block's tasks are new, and 360 trials would fill a small model's context

cue_colours:
  blue: [0, 114, 178]
  orange: [230, 159, 0]
  green: [0, 158, 115]
  pink: [240, 150, 200]
  yellow: [240, 228, 66]
  red: [200, 30, 30]

tasks:
  easy:
    stimulus: {kind: dot-grid, grid: 25, base: 313, surround: 100}
    level: 60
    steps:
      - cue
      - fixation: {ms: 500}
      - choice: &choice {question: "Which box holds more dots?", ms: 300, outline_ms: 500}
      - confidence:
          question: "How likely is it that your answer is right, in percent?"
          min: 50
          max: 100
          probability: [0.5, 1]
          labels: {50: a guess, 100: certain}
  hard: {like: easy, level: 24}
  easy-feedback:
    like: easy
    steps: [cue, fixation: {ms: 500}, choice: *choice, feedback]
  hard-feedback: {like: easy-feedback, level: 24}

timeline:
  - say: >-
      You will see two boxes of dots. Decide which box holds more. Each block mixes two new tasks, and a colour before
      each trial says which of them it belongs to. Some tasks give feedback. After the block, pick the task that you
      did better at.
  - shuffle:   # 6 pairings × 5 lengths
      vary:
        tasks:
          - [hard-feedback, easy-feedback]
          - [hard-feedback, hard]
          - [easy, hard-feedback]
          - [easy-feedback, hard]
          - [easy, easy-feedback]
          - [hard, easy]
        trials_per_task: [2, 4, 6, 8, 10]
      block:
        before: [rest: "A new block begins, with two new tasks."]
        after: [task_choice: {question: "Which of the two tasks did you do better at?"}]
