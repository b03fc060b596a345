# A staircase holds accuracy almost constant, and so hides its effect. Here each block has its own level.
# Level then moves confidence and accuracy alike, so the analysis adjusts for it.
like: local-global
name: local-global-levels
description: As local-global, with blocks that differ in difficulty.
staircases: {}
tasks.dots.level: 45
timeline.1:
  shuffle:
    vary: {level: [15, 25, 35, 50, 70, 100]}
    block:
      name: main
      tasks: [dots]
      trials_per_task: 12
      after:
        - estimate: {question: "What percentage of this block did you get right?", min: 0, max: 100}
