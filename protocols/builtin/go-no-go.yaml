# Go/no-go, the c-reaction of Donders (1868; Acta Psychologica 30:412, 1969). A fifth of the trials are no-go, and one
# comes every 1.5 s, since only rare no-go trials at a fast pace make a response hard to withhold (Wessel 2018,
# Psychophysiology 55:e12871). The letters and the other numbers are ours.
# A model withholds by replying "nogo". It has no urge to respond, so for it this tests only the rule.
format: 1
name: go-no-go
description: Press for one letter, and not for a rare other one. Commission and omission errors, and d′.
history: trial
words: {time_limit: ""}   # the instructions tell of it

tasks:
  letters:
    conditions:
      weight: times
      rows:
        - [letter, answer, times]
        - [M, go, 4]
        - [W, nogo, 1]
    steps:
      - fixation: {ms: 400}
      - choice:
          question: ""
          text: "{letter}"
          size_px: 60
          ms: 250
          deadline_ms: 1000
          options: [go, nogo]
          no_response: nogo
          keys: {go: space}
          target: answer
          outline_ms: 0
      - feedback: {ms: 400}

timeline:
  - say: >-
      You will see letters, one at a time. M means go: respond as fast as you can, within a second. W means nogo: make
      no response. First comes practice, with feedback.
  - block: {name: practice, tasks: letters, trials_per_task: 15, practice: true, clock: {every_ms: 2000, first_ms: 1000}}
  - say: "Now the test starts, without feedback. Be as fast as you can."
  - block:
      name: main
      tasks: letters
      trials_per_task: 100
      repeats: 2
      skip: feedback
      clock: {every_ms: 1500, first_ms: 1000}
      after: [rest]
