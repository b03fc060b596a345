"""A user's name wins over a built-in one that came after 0.1.0. The later built-ins here are made up."""

import copy

import pytest

import yoked
from support import CHOICE, column, protocol
from yoked.core import registry


@pytest.fixture(autouse=True)
def _own_registry(monkeypatch):
    protocol(1)  # which lists the real built-ins
    for name in ("_BUILT_IN", "_OWN"):
        monkeypatch.setattr(registry, name, copy.deepcopy(getattr(registry, name)))


def step(name, value, module):
    """A step that records a value in the column `novel`."""

    class Novel(yoked.Step):
        __module__ = module
        kind = name

        def columns(self):
            return [yoked.Column("novel", "text")]

        def play(self, trial):
            trial.record(novel=value)
            yield from ()

    registry.register(Novel)


def test_a_users_kind_wins_whichever_comes_first_and_a_session_keeps_the_one_that_it_had():
    step("later", "built in", "yoked.engine")
    before = yoked.run(protocol(1, [CHOICE, "later"]), "sim/sdt")
    step("later", "mine", __name__)
    step("later", "built in", "yoked.engine")
    after = yoked.run(protocol(1, [CHOICE, "later"]), "sim/sdt")
    assert column(before, "novel") + column(after, "novel") == ["built in", "mine"]
    assert yoked.verify(before)
    assert yoked.verify(after)
    registry._OWN["step"].clear()
    with pytest.raises(yoked.InputError, match='there is no step "later"'):
        yoked.verify(after)


@pytest.mark.parametrize("owner", ["field", "factor", "step"])
def test_a_users_column_wins_and_the_built_in_one_is_kept_beside_it(owner):
    step("later", "built in", "yoked.engine")
    step("own", "mine", __name__)
    steps, keys, fields = [CHOICE, "later"], {}, {}
    if owner == "field":
        keys, fields = {"fields": {"novel": {}}}, {"novel": "mine"}
    elif owner == "factor":
        keys = {"task": {"factors": {"novel": {"set": "steps.choice.ms", "values": {"mine": 100}}}}}
    else:
        steps.append("own")
    session = yoked.run(protocol(1, steps, **keys), "sim/sdt", fields=fields)
    assert column(session, "novel") + column(session, "yoked_novel") == ["mine", "built in"]
    assert yoked.verify(session)


@pytest.mark.filterwarnings("ignore:Field name")
def test_a_users_field_may_have_the_name_of_a_later_member(monkeypatch):
    monkeypatch.setattr(yoked.Step, "novelty", lambda self: "built in", raising=False)

    class Mine(yoked.Step):
        novelty: int = 3

        def play(self, trial):
            yield from ()

    assert Mine().novelty == 3


@pytest.mark.parametrize("base", [yoked.Step, yoked.BlockStep, yoked.StimulusKind, yoked.Staircase])
def test_the_engine_uses_no_later_member_that_a_users_kind_could_hide(base):
    public = {
        name for name in (*dir(base), *base.__class_vars__) if name[0] != "_" and name not in dir(registry.BaseModel)
    }
    assert [name for name in public if not registry.is_reserved("member", name)] == []
    assert base.model_fields.keys() <= {"name", "keep", "hide"}
