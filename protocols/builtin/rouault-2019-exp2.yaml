# Rouault, Dayan and Fleming (2019), Nature Communications 10:1141, experiment 2. Departures: as in rouault-2019.yaml.
like: rouault-2019
name: rouault-2019-exp2
description: "Rouault and others (2019), experiment 2: as experiment 3, with no confidence ratings."
tasks.easy.steps:
  - cue
  - fixation: {ms: 500}
  - choice: {question: "Which box holds more dots?", ms: 300, outline_ms: 500}
