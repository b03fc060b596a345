# A fuller design: pages, practice to a criterion, a threshold, two groups, counterbalanced blocks and catch trials.
format: 1
name: exposure-study
groups: [feedback, silent]
fields:
  age: {type: int, min: 18, max: 99}

staircases:
  main:
    kind: quest-plus
    levels: {min: 5, max: 250, count: 40, scale: log}
    thresholds: {min: 10, max: 200, count: 40, scale: log}
    slopes: [1, 1.5, 2]

tasks:
  measure:
    stimulus: {kind: dot-grid}
    level: main
    steps:
      - fixation
      - &choice
        choice: {question: "Which box holds more dots?", ms: 300, deadline_ms: 5000}
  practice:
    like: measure
    level: [150, 200]
    steps: [fixation, *choice, feedback]
  brief:
    like: measure
    level: {threshold: main, times: [0.5, 1]}
    factors:
      exposure_ms: {set: steps.choice.ms, values: [100, 300]}
    steps:
      - fixation
      - *choice
      - confidence:
          question: "How likely is it that you were right?"
          min: 50
          max: 100
          labels: {50: guessing, 100: certain}
          probability: [0.5, 1]
  slow:
    like: brief
    factors:
      exposure_ms: {set: steps.choice.ms, values: [600, 1200]}

timeline:
  - say:
      - "You will see two boxes of dots. Decide which holds more."
      - {text: "Here the left box holds more.", example: {task: measure, level: 200, correct_response: left}}
  - block:
      tasks: practice
      trials_per_task: 6
      practice: true
      until: {accuracy: 0.8, max_repeats: 3, say: "Let's practise once more."}
  - by_group:
      feedback:
        - block: {name: training, tasks: practice, trials_per_task: 10, balance: none}
  - block: {tasks: measure, trials_per_task: 40, after: [rest]}
  - counterbalance:
      - block: &test
          tasks: brief
          trials_per_task: 24
          catch: {trials: 2, level: 300}
          after:
            - estimate: {question: "What percentage of this block did you get right?", min: 0, max: 100}
            - rest
      - block: {<<: *test, tasks: slow}
