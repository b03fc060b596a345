# The n-back task of Kirchner (1958), Journal of Experimental Psychology 55:352, with letters: each for 500 ms, one every
# 3 s, and a third of them targets, as in Braver et al. (1997), NeuroImage 5:49. The other numbers are ours.
# Each seed gives its own letters. A model keeps the block's letters in its context, so it can look back.
format: 1
name: n-back
description: Is this the letter of one, two or three trials ago? Accuracy and response time by load.
history: block

tasks:
  1-back:
    conditions:
      weight: times
      rows: [[is_target, answer, times], [yes, match, 1], [no, different, 2]]
      factors: is_target
    factors: {load: {values: [1]}}
    draws:
      letter: {from: B C D F G H J K L M N P Q R S T V X Z, matches: letter, back: load, when: is_target}
    steps:
      - choice:
          question: "The same letter as {load} back?"
          text: "{letter}"
          ms: 500
          deadline_ms: 2500
          options: [different, match]
          target: answer
          outline_ms: 0
      - feedback: {ms: 400}
  2-back: {like: 1-back, factors: {load: {values: [2]}}}
  3-back: {like: 1-back, factors: {load: {values: [3]}}}

timeline:
  - say: "You will see letters, one at a time. For each, say whether it matches the letter some trials before."
  - block: {name: practice, tasks: 2-back, trials_per_task: 12, practice: true, before: [{say: "Practice: compare with 2 back."}]}
  - counterbalance:
      - block: &block
          tasks: 1-back
          trials_per_task: 30
          repeats: 2
          skip: feedback
          clock: {every_ms: 3000, first_ms: 1000, wait: blank}
          before: [{say: "Now 1 back."}]
          after: [rest]
      - block: {<<: *block, tasks: 2-back, before: [{say: "Now 2 back."}]}
      - block: {<<: *block, tasks: 3-back, before: [{say: "Now 3 back."}]}
