"""Drawing a set's images into its folder. Each worker process imports this, and so none of the engine."""

from pathlib import Path
from typing import NamedTuple

from yoked.core.columns import Value
from yoked.stimuli.base import StimulusKind
from yoked.stimuli.picture import Picture

IMAGES = "images"


class Job(NamedTuple):
    out: Path
    kind: StimulusKind
    level: float | None
    seeds: list[int]


class Drawn(NamedTuple):
    files: list[str]
    sha256: str
    correct_response: str | None
    properties: dict[str, Value]


def draw(job: Job) -> list[Drawn]:
    drawn = []
    for seed in job.seeds:
        stimulus, files = job.kind.render(job.level, seed), []
        for part in stimulus.parts.values():
            assert isinstance(part, Picture)
            files.append(f"{IMAGES}/{part.sha256[:24]}.png")  # a name that tells nothing of the answer
            (job.out / files[-1]).write_bytes(part.png)
        drawn.append(Drawn(files, stimulus.sha256, stimulus.correct_response, dict(stimulus.properties)))
    return drawn
