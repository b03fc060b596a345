# Do accuracy and confidence hold up as the context grows? The same probe items come early, midway and late.
# The design is ours. A model keeps no probe, so it cannot copy an earlier answer; a person may remember them.
# For a longer context, raise trials_per_task of the two `history` blocks, or add a filler to the timeline:
#   - filler: {text: "Note {page}: nothing in this line bears on the task.", repeats: 500}
format: 1
name: long-context
description: The same items early and late in a context that grows by its history.

tasks:
  probe:
    stimulus: {kind: arithmetic}
    level: [3, 5, 7]
    steps:
      - choice: {question: "What is the answer?", deadline_ms: 20000}
      - confidence: {question: "How likely is that to be right, in percent?", min: 50, max: 100, probability: [0.5, 1]}
  other: {like: probe, stimulus: {kind: temporal}, level: 6}

timeline:
  - say: "Answer each question, and then say how likely you are to be right. There is no feedback."
  - block: &probe {name: early, tasks: probe, trials_per_task: 24, same_stimuli: probes, history: trial}
  - &history {block: {name: history, tasks: other, trials_per_task: 20}}
  - block: {<<: *probe, name: midway}
  - *history
  - block: {<<: *probe, name: late}
