# A PsychoPy Builder experiment: a loop `trials`, a keyboard `key_resp` and a slider `slider`.
format: 1
name: dots
rows: trials.thisN
participant: participant
level: dot_diff
correct_response: {column: corrAns, values: {f: left, j: right}}
response: {column: key_resp.keys, values: {f: left, j: right}}
correct: key_resp.corr
no_response: {value: timeout}
rt: {column: key_resp.rt, unit: s}
confidence: {column: slider.response, scale: {min: 1, max: 6}}
confidence_rt: {column: slider.rt, unit: s}
