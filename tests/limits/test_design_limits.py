import numpy as np
import pytest

import yoked
from support import document
from support.caps import STATED


def test_items_of_a_form():
    def form(count):
        items = [{"name": f"item{index}", "question": "?"} for index in range(count)]
        data = document()
        return yoked.load({**data, "timeline": [*data["timeline"], {"form": {"options": ["a", "b"], "items": items}}]})

    most = STATED["items of a form"]
    assert len(form(most).forms()[0].items) == most
    with pytest.raises(yoked.InputError, match=f"at most {most}"):
        form(most + 1)


def test_cells_of_a_study():
    most = STATED["cells of a study"]
    models = {f"m{index}": "sim/sdt" for index in range(most + 1)}
    with pytest.raises(yoked.InputError, match=f"the limit is {most:,}"):
        yoked.study({"name": "s", "protocol": "first", "sessions": 1, "models": models}, "out")


def test_frames_of_a_clip():
    most, frame = STATED["frames of a clip"], yoked.Picture(np.zeros((2, 2), np.uint8))
    assert yoked.Clip([frame] * most, 10).ms == 10 * most
    with pytest.raises(ValueError, match=f"1 to {most} frames"):
        yoked.Clip([frame] * (most + 1), 10)
