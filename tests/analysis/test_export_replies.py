import pytest

import yoked
from support import CHOICE, protocol, table


@pytest.mark.parametrize(("format", "place"), [("parquet", "out"), ("bids", "out/sourcedata")])
def test_an_export_can_hold_the_replies_as_text(format, place):
    replies = iter(["=1+1\nHm.", "left"])
    session = yoked.run(protocol(1, [CHOICE]), lambda messages: next(replies))
    yoked.export_data(format, session, "out", replies=True)
    rows = [(row["session"], row["text"], row["read_as"]) for row in table(place, "replies")]
    assert rows == [(session.id, "'=1+1\nHm.", ""), (session.id, "left", "restated")]
    with pytest.raises(yoked.InputError, match="cannot go with anonymise"):
        yoked.export_data(format, session, "other", replies=True, anonymise=True)


def test_an_export_of_an_export_says_that_it_has_no_replies():
    session = yoked.run(protocol(1, [CHOICE]), lambda messages: "left")
    yoked.export_data("parquet", session, "first")
    with pytest.raises(yoked.InputError, match="has none, as in an export"):
        yoked.export_data("parquet", "first", "second", replies=True)
