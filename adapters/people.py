"""What the window and the browser share: the keys to check, and for how long a person sees the stimulus."""

from collections.abc import Iterable

from yoked.engine.screens import FormPage, Rate, Screen, Show

_LONGEST_CHECKED_OPTION = 40
NO_MARKERS = "No marker was sent to a recording, since the option `markers` is `none`."


def keys_to_check(uses: Iterable[tuple[str, str]]) -> tuple[tuple[str, str | None], ...]:
    """From pairs of a key and an option: each key once, with its option if that is short and always the same."""
    options: dict[str, str | None] = {}
    for key, option in uses:
        if options.setdefault(key, option) != option or len(option) > _LONGEST_CHECKED_OPTION:
            options[key] = None
    return tuple(options.items())


class Exposures:
    """For how long a protocol's stimuli stay. Those of its questions count or, if they show none, its other images."""

    def __init__(self) -> None:
        self._of_questions: set[float | None] = set()
        self._of_shows: set[float | None] = set()

    def add(self, screen: Screen) -> None:
        if not isinstance(screen, Show | Rate | FormPage) and screen.parts:
            self._of_questions.add(screen.ms)
        elif isinstance(screen, Show) and not all(isinstance(part, str) for part in screen.parts):
            self._of_shows.add(screen.ms)

    def caveat(self) -> str:
        limits = [f"{ms:g}" for ms in sorted(filter(None, self._of_questions or self._of_shows))]
        listed = f"{limits[0]} to {limits[-1]}" if len(limits) > 3 else " or ".join(limits)
        seen = f"for {listed} ms" if limits else "until the response"
        return (
            f"A person sees the stimulus {seen}, and cannot be made to forget: "
            "`history`, `keep` and `hide` do not apply."
        )
