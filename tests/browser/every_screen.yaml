name: every-screen
background: 128
fields:
  age: {type: int, min: 18}
  study_id: {required: false}
tasks:
  dots:
    stimulus: {kind: dot-grid, grid: 8, base: 20, margin_px: 5}
    level: 10
    steps:
      - fixation: {ms: 100}
      - choice: {question: "Which box holds more dots?", labels: {left: links, right: rechts}, outline_ms: 100}
      - confidence: {question: "How sure are you?", min: 1, max: 6, labels: {1: guessing, 6: certain}}
      - feedback: {ms: 100}
  count:
    like: dots
    steps:
      - number: {question: "How many dots?", max: 200}
      - confidence: {question: "How likely is that?", min: 0, max: 100, labels: {0: not at all, 100: certain}}
  tilt:
    stimulus: {kind: gabor}
    level: 0.5
    steps:
      - fixation: {ms: 100, stay: true}
      - angle: {question: "Which way was it tilted?", period: 180, ms: 200}
  name:
    like: dots
    steps: [text: {question: "What do you see?", max_length: 80}]
timeline:
  - form:
      items:
        - {name: consent, type: consent, question: "Do you agree to take part? <b>&amp;</b>", options: [I agree, I decline]}
  - say: {pages: ["You will see two boxes.", "Pick the fuller one."]}
  - block: {name: dots, tasks: [dots], trials_per_task: 1}
  - rest
  - block: {name: count, tasks: [count], trials_per_task: 1}
  - block: {name: tilt, tasks: [tilt], trials_per_task: 1}
  - block: {name: name, tasks: [name], trials_per_task: 1}
