# Blue against yellow dots in the style of Panamath, after Halberda, Mazzocco and Feigenson (2008), Nature 455:665.
# Size and Spacing vary apart from number, as DeWind, Adams, Platt and Brannon (2015) propose, so that their weights
# can be fitted. The counts and times are ours, so Panamath's norms do not apply.
format: 1
name: number-sense
description: Were there more blue or more yellow dots? The Weber fraction of the number sense.
background: 90

tasks:
  dots:
    stimulus:
      kind: dot-cloud
      layout: intermixed
      size_px: [480, 480]
      background: 90
      level_is: ratio
      pairs: [[8, 9], [16, 18], [8, 10], [12, 15], [8, 12], [12, 18], [8, 16], [11, 22]]
      cues: {size: {min: 0.5, max: 2}, spacing: {min: 0.5, max: 2}}
    level: [1.125, 1.25, 1.5, 2]
    steps:
      - fixation: {ms: 700}
      - choice: {question: "Were there more blue dots or more yellow dots?", ms: 400, keys: {blue: f, yellow: j}}
      - feedback

timeline:
  - say:
      pages:
        - text: "Blue and yellow dots will flash, too briefly to count. Here there are more yellow ones."
          example: {task: dots, level: 2, correct_response: yellow}
        - text: "Decide which colour has more dots, whatever their size. First comes practice, with feedback."
  - block: {name: practice, tasks: [dots], trials_per_task: 8, level: 2, practice: true}
  - say: "From now on you get no feedback."
  - block: {name: main, tasks: [dots], trials_per_task: 64, repeats: 3, skip: [feedback], after: [rest]}
