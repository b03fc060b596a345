from support.caps import STATED


def test_token_confidence_is_empty_after_a_long_run_of_blanks(capped):
    most = STATED["tokens of an answer, with the blanks before it"]
    code = f"""
from yoked.adapters.replies import Reading
from yoked.adapters.token_confidence import from_tokens
from yoked.engine.replies import Token

blank = Token(text=" ", logprob=0, alternatives=[(" ", 0), *((str(number), -99) for number in range(19))])
left = Token(text="left", logprob=-1, alternatives=[("left", -1), ("right", -1)])
sides = dict(left="left", right="right")
for count in ({most - 1}, {most}, 100_000):
    tokens = [blank] * count + [left]
    found = from_tokens(" " * count + "left", tokens, Reading("left", count, False), sides)
    print(found and found.share)"""
    assert capped.python(code, seconds=5).out.split() == ["0.5", "None", "None"]
