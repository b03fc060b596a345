"""The works that a text cites, from references.bib."""

import re
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from yoked.core.version import __version__


@dataclass(frozen=True)
class Work:
    bibtex: str
    surnames: tuple[str, ...]
    year: str

    @property
    def citation(self) -> str:
        authors = " and ".join(self.surnames) if len(self.surnames) <= 2 else f"{self.surnames[0]} et al."
        return f"{authors} ({self.year})"


def _field(entry: str, name: str) -> str:
    return str(re.findall(rf"^  {name} = \{{(.*)\}},?$", entry, re.MULTILINE)[0])


@cache
def _works() -> list[Work]:
    works = []
    for entry in files(__package__).joinpath("references.bib").read_text("utf-8").strip().split("\n\n"):
        surnames = (author.partition(",")[0].strip("{}") for author in _field(entry, "author").split(" and "))
        works.append(Work(entry, tuple(surnames), _field(entry, "year")))
    return works


def cited_in(text: str) -> list[Work]:
    """Those whose first author is named shortly before their year. A year belongs to the first of its authors."""
    mentions = [
        (found.start(), found.end(), work)
        for work in _works()
        for found in re.finditer(rf"\b{work.surnames[0]}\b[^\d;]{{0,50}}{work.year}", text)
    ]
    by_year_at = {end: work for _, end, work in sorted(mentions, key=lambda mention: -mention[0])}
    return [work for work in _works() if work in by_year_at.values()]


def bibtex(text: str) -> str:
    """Of Yoked, and of all that the text cites."""
    own = (
        "@misc{Yoked,\n  author = {{The Yoked developers}},\n  title = {Yoked},\n"
        f"  howpublished = {{Software, version {__version__}}}\n}}"
    )
    return "\n\n".join([own, *(work.bibtex for work in cited_in(text))]) + "\n"
