# What `yoked init` says: above a copy of a built-in, above each of its parts, and when it is done.
opening: |
  A copy of the built-in protocol {like}, for you to edit. Times are in milliseconds.
  After each change, `yoked check` names any fault and `yoked preview` draws the screens.
source: "From {name}.yaml:"
parts:
  groups: Each participant is in one group. Groups are dealt in turn, by participant number.
  staircases: A staircase changes the level from trial to trial, by the participant's answers.
  tasks: A task is a stimulus, its level (how easy it is), and the steps of one trial.
  timeline: The timeline is the session from start to end.
written: Wrote {protocol} and {study}. Their comments say what to change.
next:
  check: "Check the protocol after each change:"
  preview: "See its screens:"
  study: "Run simulated observers, and get a report:"
