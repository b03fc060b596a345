# A jsPsych experiment that adds `subject` to every row, and `screen`, `phase` and `target` as a screen's data.
# The same map reads its CSV and its JSON.
format: 1
name: dots
rows: {screen: choice}
participant: subject
practice: {column: phase, values: {practice: true, main: false}}
correct_response: target
response: {column: response, values: {0: left, 1: right}}
correct: correct
no_response: {value: timeout}
rt: {column: rt, unit: ms}
# The rating has a row of its own. Its buttons count from 0.
confidence:
  column: response
  after: {screen: rating}
  values: {0: 1, 1: 2, 2: 3, 3: 4}
  scale: {min: 1, max: 4}
confidence_rt: {column: rt, after: {screen: rating}, unit: ms}
