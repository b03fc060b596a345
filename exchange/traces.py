"""What in a text could tell who took part, when, or on whose computer."""

import re
from collections.abc import Iterable

from yoked.analysis.data.dataset import Dataset
from yoked.analysis.data.pseudonyms import RECRUITERS_ID
from yoked.analysis.data.typed import WITHHELD

_DATE = re.compile(
    r"(?<!\d)((19|20)\d\d[-_./]?([01]\d|[A-Za-z]{3})[-_./]?[0-3]\d|\d\d?[-_./]\d\d?[-_./](19|20)\d\d)(?!\d)"
)
LOCAL_MODEL = re.compile(r"\bhf/(?:[/~.]|\w:|[^/\s]*\\|(?:[^/\s]*/){2}).*")
PATH = re.compile(r"(?<![\w/.<)])(?:(?:~|\.\.?|/[\w.-]+)/\w|[A-Za-z]:[\\/]\w|\\\\\w+\\).*")
"""It runs to the end of its line, since it may hold spaces."""
_ADDRESS = re.compile(r"\b[a-z]{2,10}://\S+")
_TOO_COMMON = re.compile(r"\D{0,2}|\d{1,4}")
"""Initials and small numbers stand in many a label that tells of nobody."""
_NOTHING = "(?!)"


def _finding(ids: Iterable[str]) -> re.Pattern[str]:
    """It finds each as a whole word, in any letter case and with any separators."""
    names = []
    for id in sorted(ids, key=len, reverse=True):
        words = re.findall(r"[^\W_]+", id)
        if not _TOO_COMMON.fullmatch("".join(words)):
            names.append(r"[\W_]+".join(words))
    return re.compile(rf"(?<![^\W_])(?:{'|'.join(names) or _NOTHING})(?![^\W_])", re.IGNORECASE)


class Traces:
    def __init__(self, dataset: Dataset) -> None:
        everyone = _finding(dataset.people() | dataset.absent_people)
        self._patterns = [RECRUITERS_ID, _ADDRESS, LOCAL_MODEL, PATH, everyone]
        self._absent = _finding(dataset.absent_people)

    def name_the_absent(self, text: str) -> bool:
        """Whether it holds the id of someone who is not in the data, such as one who withdrew."""
        return bool(self._absent.search(text))

    def removed(self, text: str) -> str:
        """Without people's names and ids, addresses and paths. A date stays, as in a model's version."""
        for pattern in self._patterns:
            text = pattern.sub(WITHHELD, text)
        return text

    def are_in(self, text: object) -> bool:
        return self.removed(str(text)) != str(text)

    def tell(self, label: object) -> bool:
        """Whether a label holds any of those, or a date, as one that was taken from a file's name may."""
        return self.are_in(label) or bool(_DATE.search(str(label)))
