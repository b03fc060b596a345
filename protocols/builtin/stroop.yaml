# Name the ink of a colour word, as in Stroop (1935), Journal of Experimental Psychology 18:643, but with one word at a
# time and with keys (see MacLeod 1991, Psychological Bulletin 109:163). The numbers are ours. The word is a picture,
# so a model gets the same pixels. The weights make half of the trials congruent.
format: 1
name: stroop
description: Which colour is the ink? What a conflicting word costs in time and in errors.
history: trial

tasks:
  stroop:
    conditions:
      weight: times
      rows:
        - [word, ink, congruency, times]
        - [RED, red, congruent, 2]
        - [RED, green, incongruent, 1]
        - [RED, blue, incongruent, 1]
        - [GREEN, green, congruent, 2]
        - [GREEN, red, incongruent, 1]
        - [GREEN, blue, incongruent, 1]
        - [BLUE, blue, congruent, 2]
        - [BLUE, red, incongruent, 1]
        - [BLUE, green, incongruent, 1]
    steps:
      - fixation: {ms: 500}
      - choice:
          question: "Which colour is the ink?"
          text: "{word}"
          colour: "{ink}"
          options: [red, green, blue]
          keys: [left, down, right]
          target: ink
          outline_ms: 0
      - feedback: {ms: 500}

timeline:
  - say: "You will see words in colour. Give the colour of the ink, and ignore the word. Be quick, but avoid errors."
  - block: {name: practice, tasks: stroop, trials_per_task: 12, practice: true}
  - say: "Now the test starts, without feedback."
  - block: {name: main, tasks: stroop, trials_per_task: 48, repeats: 3, skip: feedback, max_run: {ink: 3}, after: [rest]}
