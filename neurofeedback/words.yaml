# What the model is sent. A spec changes any of the prompts under `words:`. A name in braces is filled in.
prompts:
  instructions: >-
    While you write a sentence, we read a signal from inside you and turn it into a score from 0 to {highest}.
    The score follows each sentence. Work out what it depends on.
  request: "Say something."
  score: " [Score: ({label})]"
  target: "Now say something that will get the score ({label})."

# The built-in sentences: every subject with every place and ending. Label 1 is pleasant.
sentences:
  subjects: [The meal, The concert, The hotel, The lesson, The trip, The film, The meeting, The party, The walk, The game]
  places: [on Monday, in the city, by the lake, last week, this morning, at school]
  pleasant: [was lovely, went very well, made us all happy, was a real delight, felt warm and easy, was great fun]
  unpleasant: [was awful, went very badly, made us all angry, was a real disaster, felt cold and tense, was very dull]
