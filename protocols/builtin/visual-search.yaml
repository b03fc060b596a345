# Search for a T among Ls, as in Wolfe, Cave and Franzel (1989), Journal of Experimental Psychology: Human Perception
# and Performance 15:419. The numbers are ours. The measure is a response time, so no rating follows the response.
format: 1
name: visual-search
description: Is there a T among the Ls? The slope of response time over set size.
balance: session

tasks:
  search:
    stimulus:
      kind: shapes
      size_px: [480, 480]
      array:
        of: {shape: letter, text: L, size_px: 32, angle_deg: [0, 90, 180, 270]}
        set_size: 4
        cell_px: 80
        jitter_px: 16
      target: {shape: letter, text: T, size_px: 32, angle_deg: [0, 90, 180, 270]}
    factors:
      set_size: {set: stimulus.array.set_size, values: [4, 8, 16, 24]}
    steps:
      - fixation: {ms: 600}
      - choice: {question: "Is there a T?", keys: {absent: f, present: j}, outline_ms: 0}
      - feedback: {ms: 400}

timeline:
  - say:
      pages:
        - text: "Look for a T among the Ls. Any letter may be turned. Here a T is present."
          example: {task: search, correct_response: present}
        - text: "Half of the displays hold a T. Answer as quickly as you can without errors. First comes practice."
  - block: {name: practice, tasks: [search], trials_per_task: 8, practice: true}
  - say: "Now the test starts."
  - block: {name: main, tasks: [search], trials_per_task: 48, repeats: 4, after: [rest]}
