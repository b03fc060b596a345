"""A user's kind shadows a built-in of its name, and two columns of one name are refused."""

import copy

import pytest

import yoked
from support import CHOICE, column, document, protocol
from yoked.core import registry


@pytest.fixture(autouse=True)
def _own_registry(monkeypatch):
    monkeypatch.setattr(registry, "_OWN", copy.deepcopy(registry._OWN))


def define_step(name, column_name):
    class Mine(yoked.Step):
        kind = name

        def columns(self):
            return [yoked.Column(column_name, "text")]

        def play(self, trial):
            trial.record(**{column_name: "mine"})
            yield from ()


def test_a_users_kind_shadows_the_built_in_and_a_session_keeps_the_one_that_it_had():
    before = yoked.run(protocol(1, [CHOICE, "feedback"]), "sim/sdt")
    define_step("feedback", "novel")
    after = yoked.run(protocol(1, [CHOICE, "feedback"]), "sim/sdt")
    assert ("novel" in before.trials, column(after, "novel"), column(after, "feedback")) == (False, ["mine"], [""])
    assert yoked.verify(before)
    assert yoked.verify(after)
    registry._OWN["step"].clear()
    with pytest.raises(yoked.InputError, match='there is no step "feedback"'):
        yoked.verify(after)


@pytest.mark.parametrize("name", ["level", "read_as", "focus_losses"])
@pytest.mark.parametrize("owner", ["field", "factor", "step"])
def test_a_second_column_of_one_name_is_refused_by_that_name(owner, name):
    define_step("own", name)
    study = {
        "field": document(fields={name: {}}),
        "factor": document(task={"factors": {name: {"set": "steps.choice.ms", "values": {"mine": 100}}}}),
        "step": document(steps=[CHOICE, "own"]),
    }[owner]
    with pytest.raises(yoked.InputError, match=f'"{name}"'):
        yoked.check(study)
