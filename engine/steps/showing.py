"""What a step shows by its own keys: a text, image files or shapes, also in a colour or at a place."""

from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from yoked.core.errors import Problem, at_key
from yoked.core.spec import OneOrMore, Text, unset
from yoked.engine.steps.base import Step, Tolerance, Trial
from yoked.stimuli.base import Part
from yoked.stimuli.image_files import ImageFile, SidePx
from yoked.stimuli.kinds.shapes.shape import MAX_SHAPES, Colours, ShapeList
from yoked.stimuli.picture import MAX_SIDE_PX
from yoked.stimuli.scene import Scene, picture_of

OffsetPx = Annotated[int, Field(ge=-MAX_SIDE_PX // 2, le=MAX_SIDE_PX // 2)]


class Sized(Step):
    """A step that shows images."""

    size_deg: Annotated[float, Field(gt=0, lt=120)] | None = None
    """The width of the images, in degrees of visual angle. They are only ever magnified a whole number of times."""
    size_tolerance: Tolerance | None = None
    """Refuses a display on which the width would miss `size_deg` by more than this share, such as 0.05."""

    def look(self, trial: Trial) -> dict[str, Any]:
        """What its screen takes besides the parts and times."""
        tolerance = trial.size_tolerance if self.size_tolerance is None else self.size_tolerance
        return {"size_deg": self.size_deg, "size_tolerance": tolerance, "fixation": trial.fixation or None}


class Showing(Sized):
    """A step that can show things of its own, besides parts of the stimulus."""

    text: Text = Field("", exclude_if=unset)
    """Shown as typed, with no markup. With a `colour`, a `size_px` or a place, it is drawn as a picture."""
    image: Annotated[tuple[ImageFile, ...], OneOrMore()] = Field((), max_length=100, exclude_if=unset)
    """An image file or a list of them, named from the protocol's folder."""
    shapes: ShapeList = Field((), max_length=MAX_SHAPES, exclude_if=unset)
    """Shapes as the stimulus `shapes` has them, each with one value of every key. They share the text's picture."""
    colour: Colours = Field((), exclude_if=unset)
    """That of the text: a name such as `red`, `"#rrggbb"` or `[red, green, blue]`. With `each`, also one for each."""
    size_px: float | None = Field(None, ge=8, le=1000, exclude_if=unset)
    """The height of a capital of the text. By default 40."""
    x_px: OffsetPx | None = Field(None, exclude_if=unset)
    """How far right of the middle the image stands or, without one, the text."""
    y_px: OffsetPx | None = Field(None, exclude_if=unset)
    """How far above it."""
    canvas_px: tuple[SidePx, SidePx] | None = Field(None, exclude_if=unset)
    """The width and height of the picture that is drawn. By default 480 × 120, or as much more as it needs."""

    @model_validator(mode="after")
    def _can_be_drawn(self) -> Self:
        for index, shape in enumerate(self.shapes):
            if drawn := shape.drawn_keys():
                fault = "give one value here. To vary it, write `{name}` for a factor or a column, which is logged."
                raise Problem(fault, "shapes", index, drawn[0])
        if len(self.colour) > 1 and len(self.colour) != len(self._texts()):
            raise Problem(f"found {len(self.colour)} colours for {len(self._texts())} text(s)", "colour")
        if self._is_placed and len(self.image) > 1:
            raise Problem("only one image can be given a place", "image")
        for index, text in enumerate(self._texts()):
            if scene := self._scene(text, index):
                if self.size_deg and not self.canvas_px:
                    raise Problem("this is the width of the whole picture, so give `canvas_px` too", "size_deg")
                with at_key("canvas_px"):
                    scene.check_size()
        return self

    def _texts(self) -> tuple[str, ...]:
        """One for each screen."""
        return (self.text,)

    @property
    def _is_placed(self) -> bool:
        return self.x_px is not None or self.y_px is not None

    @property
    def has_only_plain_text(self) -> bool:
        return any(self._texts()) and not (self.image or self.shapes or self._draws_text())

    @cached_property
    def _files(self) -> tuple[Part, ...]:
        return tuple(image.picture() for image in self.image)

    def _draws_text(self) -> bool:
        return bool(self.colour or self.size_px or ((self._is_placed or self.shapes) and not self.image))

    def _scene(self, text: str, index: int) -> Scene | None:
        image = self.image[0] if self.image and self._is_placed else None
        text = text if self._draws_text() else ""
        if not (text or image or self.shapes):
            return None
        colour = self.colour[index % len(self.colour)] if self.colour else None
        place = self.x_px or 0, self.y_px or 0
        with at_key("text" if self.text else "each"):
            return Scene(self.shapes, text, colour, self.size_px or 40, image, place, self.canvas_px)

    def own_parts(self, trial: Trial, index: int = 0) -> tuple[Part, ...]:
        """Those of one of its screens."""
        text = trial.fill(self._texts()[index])
        scene = self._scene(text, index)
        drawn = [picture_of(scene, trial.background)] if scene else []
        plain = [text] if text and not self._draws_text() else []
        return (*plain, *drawn, *(() if self._is_placed else self._files))
