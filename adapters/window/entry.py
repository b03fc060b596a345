"""Entering a value on a long scale: by typing, by arrows or by pointing. It starts empty."""

from yoked.core.columns import number_text
from yoked.engine.scales import Scale

_SIGNS = {"period": ".", "comma": ".", "minus": "-"}
ARROWS = {"left": -1, "right": 1, "down": -1, "up": 1}


class Entry:
    def __init__(self, scale: Scale) -> None:
        self._scale = scale
        self._typing = False
        self.text = ""

    @property
    def value(self) -> float | None:
        try:
            return self._scale.point(float(self.text))
        except ValueError:
            return None

    def point_at(self, unit: float) -> None:
        self.text, self._typing = number_text(self._scale.at(unit)), False

    def press(self, key: str) -> None:
        points = self._scale.points
        if key in ARROWS:
            # The first arrow starts from the middle. On a fine scale, up and down take larger steps.
            stride = max((len(points) - 1) // 10, 1) if key in ("up", "down") else 1
            place = (
                0.5 if self.value is None else self._scale.unit(self.value) + ARROWS[key] * stride / (len(points) - 1)
            )
            self.point_at(place)
        elif key in ("backspace", "delete"):
            self.text, self._typing = self.text[:-1], True
        elif key in _SIGNS or (len(key) == 1 and key.isdigit()):
            self.text = ((self.text if self._typing else "") + _SIGNS.get(key, key))[:12]
            self._typing = True

    def reject(self) -> None:
        """Return was pressed on something that is no point of the scale."""
        self.text = ""
