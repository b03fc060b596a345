# A study runs several models on one protocol, and writes one report on them all.
# As it stands it runs two simulated observers, so it needs no key and costs nothing.
format: 1
name: starter
protocol: protocol.yaml   # paths are named from this file's folder

sessions: SESSIONS               # of each model
seed: 1                   # every model gets the same seeds, so that they can be compared in pairs
# To show the models the stimuli that your people saw, put this in place of `sessions`, with their folder:
# yoke: {from: people}

# The name on the left is the one that the report uses.
models:
  careful: sim/sdt
  careless: {participant: sim/sdt, options: {lapse: 0.4}}   # answers 40% of trials at random
  # A real model goes here in the same way. `yoked list` names the providers.
  # mine: openai/MODEL

# To run every model under several conditions, add factors. The first level of each is its baseline.
# A level can `set` keys of the protocol, and give `options` to the participant.
# cross:
#   memory:
#     whole-session: {set: {history: session}}
#     one-trial: {set: {history: trial}}
