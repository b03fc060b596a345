# Two targets in a rapid stream (Raymond, Shapiro and Arnell 1992, Journal of Experimental Psychology: Human Perception
# and Performance 18:849). As in Chun and Potter (1995), same journal, 21:109, the targets differ from the rest by their
# category, and an item comes every 100 ms. Ours are digits among letters, and the other numbers are ours too.
# `correct` is about the second digit, and `first_correct` about the first. A model gets the stream as texts, untimed.
format: 1
name: attentional-blink
description: Report two digits in a rapid stream of letters. The second is often missed 200 to 500 ms after the first.
history: trial

tasks:
  blink:
    conditions:
      factors: lag
      rows:   # how many letters come between the digits, and after them
        - [lag, n_between, n_after]
        - [1, 0, 10]
        - [2, 1, 9]
        - [3, 2, 8]
        - [5, 4, 6]
        - [8, 7, 3]
    factors:
      n_before: {range: {min: 4, max: 8, step: 1}}
    draws:
      before: {from: &letters A C D E F H J K L M N P R T U V W X Y, count: n_before}
      t1: {from: &digits ["2", "3", "4", "5", "6", "7", "8", "9"]}
      between: {from: *letters, count: n_between}
      t2: {from: *digits, matches: t1}   # with no `when`, never the same
      after: {from: *letters, count: n_after}
    steps:
      - fixation: {ms: 500}
      - show: {each: "{before} {t1} {between} {t2} {after}", ms: 100}
      - choice: {name: first, question: "Which was the first digit?", options: *digits, show_keys: false, target: t1}
      - choice: {question: "Which was the second digit?", options: *digits, show_keys: false, target: t2}

timeline:
  - say: "Letters will flash by, with two digits from 2 to 9 among them. Then type both. Guess if you missed one."
  - block: {name: practice, tasks: blink, trials_per_task: 10, practice: true}
  - say: "Now the test starts."
  - block: {name: main, tasks: blink, trials_per_task: 40, repeats: 3, after: [rest]}
