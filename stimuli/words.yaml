# The wording of generated items. Any change here changes what a stored seed shows.
claim: ["yes", "no"]
# No letter that is also a word, a compass point or like a digit.
letters: [B, C, D, F, G, H, J, K, L, M, P, Q, R, T, V, X, "Y", Z]

days: [Monday, Tuesday, Wednesday, Thursday, Friday, Saturday, Sunday]
events: [audit, auction, concert, debate, dinner, election, exam, fair, flight, interview, launch, lecture, market,
         match, meeting, parade, party, picnic, race, rehearsal, sale, tour, wedding, workshop]

arithmetic:
  start: Start with {number}.
  add: Add {number}.
  subtract: Subtract {number}.
  multiply: Multiply by {number}.
  divide: Divide by {number}.
  claim: Is the result {number}?
  question: What is the result?

spatial:
  north: north
  south: south
  east: east
  west: west
  diagonal: "{first}{second}"
  fact: "{one} is {metres} m {direction} of {other}."
  claim: Is {one} further {direction} than {other}?
  question: In which direction is {one} from {other}?

temporal:
  known: The {event} is on a {day}.
  after: The {one} is {span} after the {other}.
  before: The {one} is {span} before the {other}.
  day: 1 day
  days: "{number} days"
  claim: Is the {event} on a {day}?
  question: On which day is the {event}?

logic:
  lit: "on"
  dark: "off"
  known: Lamp {lamp} is {state}.
  rule: "{one} is {state} exactly when {other} is {other_state}."
  claim: Is lamp {lamp} {state}?
  question: Which of lamps {one} and {other} are on?
  both: both
  neither: neither
  only: only {lamp}

composite:
  first: "First part:"
  second: "Second part:"
  pair: "{first} + {second}"
