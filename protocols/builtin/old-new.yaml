# Old/new recognition with confidence ratings, as signal detection: Green and Swets (1966), Signal Detection Theory
# and Psychophysics. The words are common nouns, split at random and not normed. Everyone studies the same list.
# A model still has the studied words in its context, so for it this tests looking them up.
format: 1
name: old-new
description: Was this word in the list that you studied? Hits, false alarms and d′ of recognition.

tasks:
  test:
    stimulus:
      kind: word-lists
      lists: &lists
        new: [barrel, basket, beard, blanket, bridge, bucket, button, carpet, chalk, cherry, chimney, cloak, collar,
              copper, drawer, engine, flute, forest, fountain, garlic, hammer, harbour, island, jacket, kettle, ladder,
              magnet, marble, meadow, mirror, onion, oyster, paddle, pebble, pillow, pirate, planet, rocket, sailor,
              shovel, statue, temple, tiger, tunnel, whale, whistle, window, zebra]
        old: [anchor, apron, attic, badge, bottle, cabin, camel, candle, canoe, castle, cellar, cliff, cradle, curtain,
              desert, donkey, eagle, elbow, feather, fence, glove, helmet, lemon, lizard, napkin, needle, orchard,
              parcel, pencil, pepper, pocket, puppet, rabbit, ribbon, saddle, spider, tailor, thumb, ticket, tractor,
              trumpet, turtle, valley, violin, wagon, wallet, walnut, wizard]
    steps:
      - fixation: {ms: 500}
      - choice: {question: "Is this word new, or old from the list?", keys: {new: f, old: j}}
      - confidence: {question: "How confident are you in that answer?", min: 1, max: 4, labels: {1: guessing, 4: certain}}
  study:
    stimulus: {kind: word-lists, lists: *lists, only: old}
    steps: [fixation: {ms: 400}, show: {parts: [word], ms: 1200}]

timeline:
  - say: "You will see a list of 48 words, one at a time. Try to remember them. You need not respond."
  - block: {name: study, tasks: [study], trials_per_task: 48}
  - say: >-
      Now comes the test. Half of the words are old, from that list, and half are new. Decide which each one is,
      and rate your confidence.
  - block: {name: test, tasks: [test], trials_per_task: 96}
