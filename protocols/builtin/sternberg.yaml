# Memory scanning, after Experiment 1 of Sternberg (1966), Science 153:652: one to six digits, each for 1.2 s, and a
# probe 2 s later, in 24 practice and 144 test trials. Ours has no recall of the series afterwards.
# A model still has the digits in its context at the probe, so for it this is a search, and no test of memory.
format: 1
name: sternberg
description: Was this digit among those just shown? The slope of response time over their number.
history: trial

tasks:
  sternberg:
    factors:
      set_size: {values: [1, 2, 3, 4, 5, 6]}
      in_set: {values: ["no", "yes"]}
    draws:
      digits: {from: 0 1 2 3 4 5 6 7 8 9, count: set_size}
      probe: {from: 0 1 2 3 4 5 6 7 8 9, matches: digits, when: in_set}
    steps:
      - show: {text: "Remember these digits.", ms: 1000}
      - show: {each: "{digits}", ms: 1200}
      - fixation: {ms: 2000}
      - choice:
          question: "Was this digit among them?"
          text: "{probe}"
          options: ["no", "yes"]
          target: in_set
          outline_ms: 0
      - feedback: {ms: 500}

timeline:
  - say:
      - "You will see one to six digits, one after another. Keep them in mind."
      - "After a cross comes one more digit. Say whether it was among them, as quickly as you can without errors."
  - block: {name: practice, tasks: sternberg, trials_per_task: 24, practice: true}
  - say: "Now the test starts."
  - block: {name: main, tasks: sternberg, trials_per_task: 36, repeats: 4, max_run: {correct_response: 4}, after: [rest]}
