"""The response, the right one, and whether they agree, for each trial of an import."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import get_args

from yoked.analysis.wording import counted, quoted
from yoked.core.arguments import argument
from yoked.core.columns import Value
from yoked.core.errors import InputError, quote
from yoked.engine.replies import Status
from yoked.exchange.cells import ACCURACY_WORDS, SPACE_BAR, Reader
from yoked.exchange.filling import among, folded
from yoked.exchange.maps import Source, TrialMap, describe
from yoked.tables.cells import SPACE
from yoked.tables.values import code

_Options = Sequence[str | None]
_Scores = Sequence[bool | None]
_TIMEOUT = re.compile(r"timed?out|too(slow|late)|deadline")
_NO_RESPONSE = re.compile(r"no(response|resp|answer|key|press)|miss(ed|ing)?|omi(tted|ssion)|abort(ed)?|skip(ped)?")


def words_for_no_response(given: _Options, right: _Options, scores: _Scores) -> dict[str, Status]:
    """Responses such as TIMEOUT, each with its status. One that is ever right, as on a no-go trial, is a response."""
    ever_right = {*right, *(response for response, score in zip_longest(given, scores) if score)}
    words: dict[str, Status] = {}
    for response in filter(None, set(given) - ever_right):
        letters = re.sub(r"[\W_]", "", response.casefold())
        if _TIMEOUT.fullmatch(letters):
            words[response] = "timeout"
        elif _NO_RESPONSE.fullmatch(letters):
            words[response] = "invalid"
    return words


class Scoring:
    def __init__(self, spec: TrialMap, reader: Reader, notes: list[str]) -> None:
        self._spec, self._reader, self._notes = spec, reader, notes
        self._nothing = [None] * reader.size
        right, given, scores = self._options(spec.correct_response), self._options(spec.response), self._scores()
        reasons: _Options = self._nothing
        if spec.response:
            self._check_spaces(spec.response, given)
            given, reasons = self._without_timeouts(spec.response, given, right, scores)
            right = self._spelled_as_given(right, given, scores)
            given = self._spelled_as_right(given, right, scores)
        for source, values in ((spec.correct_response, right), (spec.response, given)):
            if source and spec.options:
                among(reader, source, values, "option", spec.options)
        self.answered = [value is not None for value in (given if spec.response else scores)]
        if spec.response:
            self._check_never_right(spec.response, right, given)
            scores = self._compare(right, given, scores)
        elif spec.correct_response:
            given = self._derive(right, scores)
        self.cells: dict[str, Sequence[Value]] = {
            "correct_response": right, "response": given, "correct": scores, "status": self._status(reasons),
        }  # fmt: skip
        self._remark(given, scores)

    def _options(self, source: Source | None) -> _Options:
        """Spelt as the map spells them, so that TRUE in a file and `true` in the map are one option."""
        spec = self._spec
        if not source:
            return self._nothing
        named = [name for one in (spec.correct_response, spec.response) if one for name in one.values.values() if name]
        spelt = {code(name): name for name in (*named, *spec.options)}
        in_any_case = _only_spellings(spec.options)
        values = self._reader.options(source, spec.options)
        chosen = {value: spelt.get(value) or in_any_case.get(folded(value), value) for value in set(values) if value}
        return [value and chosen[value] for value in values]

    def _scores(self) -> _Scores:
        if not (source := self._spec.correct):
            return self._nothing
        cells = () if source.values else sorted(set(self._reader.cells(source)))
        if words := {cell: ACCURACY_WORDS[cell.casefold()] for cell in cells if cell.casefold() in ACCURACY_WORDS}:
            readings = ", ".join(f"{quote(cell)} as {'right' if right else 'wrong'}" for cell, right in words.items())
            self._notes.append(f"{describe(source)} is in words, and was read with {readings}.")
        return self._reader.scores(source)

    def _has_time(self) -> list[bool]:
        times = self._reader.numbers(self._spec.rt) if self._spec.rt else self._nothing
        return [time is not None and time > 0 for time in times]

    def _check_spaces(self, source: Source, given: _Options) -> None:
        """jsPsych's cell of one space is the space bar. In another file, only a trial with no time leaves no doubt."""
        if SPACE in source.values or SPACE in source.missing:
            return
        spaces = [index for index, cell in enumerate(self._reader.cells(source)) if cell == SPACE]
        if pressed := sum(given[index] is not None for index in spaces):
            self._notes.append(f"{counted(pressed, 'response')} of one space was read as the key {quote(SPACE_BAR)}.")
        if not (empty := [index for index in spaces if given[index] is None]):
            return
        mend = f'If it is the space bar, list `" ": {SPACE_BAR}` under `values`'
        has_time = self._has_time()
        for index in empty:
            if has_time[index]:
                raise InputError(
                    f"{self._reader.place(source, index)}: the response is one space, and has a time. {mend}. "
                    'If it is no response, put `missing: " "`.'
                )
        self._notes.append(f"{counted(len(empty), 'response')} of one space counted as no response. {mend}.")

    def _without_timeouts(
        self, source: Source, given: _Options, right: _Options, scores: _Scores
    ) -> tuple[_Options, _Options]:
        """The responses, and the status of each that was only a word for none."""
        declared = {*self._spec.options, *source.values.values()}
        words: dict[str | None, Status] = {
            word: status for word, status in words_for_no_response(given, right, scores).items() if word not in declared
        }
        if not words:
            return given, self._nothing
        self._notes.append(
            f"The response {quoted(sorted(map(str, words)))} was read as no response. If it is one, list it under "
            "`options` in a map."
        )
        return [None if response in words else response for response in given], list(map(words.get, given))

    def _spelled_as_given(self, right: _Options, given: _Options, scores: _Scores) -> _Options:
        """`Left` or `left.` among many `left`, if nobody ever answered so and the source did not tell them apart."""
        targets, responses = set(filter(None, right)), set(filter(None, given))
        usual = _only_spellings(targets & responses)
        chosen: dict[str | None, str] = {
            target: usual[word]
            for target in targets - responses - set(self._spec.options)
            if (word := folded(target).removesuffix(".")) in usual
        }
        _drop_scored_apart(chosen, right, given, scores)
        if not chosen:
            return right
        self._notes.append(f"The right response {quoted(sorted(map(str, chosen)))} was read in its usual spelling.")
        return [chosen.get(option, option) for option in right]

    def _spelled_as_right(self, given: _Options, right: _Options, scores: _Scores) -> _Options:
        """F for f, as with Caps Lock, unless the source scored that as an error."""
        targets = set(filter(None, right))
        in_any_case = _only_spellings(targets)
        others = set(filter(None, given)) - targets - set(self._spec.options)
        chosen: dict[str | None, str] = {
            other: in_any_case[folded(other)] for other in others if folded(other) in in_any_case
        }
        _drop_scored_apart(chosen, given, right, scores)
        if twins := [target for target in sorted(targets) if folded(target) not in in_any_case]:
            self._notes.append(f"The right responses {quoted(twins)} differ only in letter case, and were kept apart.")
        if not chosen:
            return given
        self._notes.append(
            f"The response {quoted(sorted(map(str, chosen)))} was read as the right response that it spells in "
            "another letter case."
        )
        return [chosen.get(response, response) for response in given]

    def _check_never_right(self, source: Source, right: _Options, given: _Options) -> None:
        spec, targets = self._spec, set(filter(None, right))
        odd = sorted(set(filter(None, given)) - targets)
        if not targets or not odd or spec.options:
            return
        if not spec.correct:
            raise InputError(
                f"{self._reader.place(source, given.index(odd[0]))}: the response {quote(odd[0])} is never the "
                f"right one, which is among {quoted(sorted(targets))}. Recode it with `values`, declare "
                "it `missing`, or list it under `options`."
            )
        timed = {response for response, has_time in zip(given, self._has_time(), strict=True) if has_time}
        if timed & targets and (untimed := [response for response in odd if response not in timed]):
            raise InputError(
                f"{self._reader.place(source, given.index(untimed[0]))}: the response {quote(untimed[0])} is never "
                "right and never has a time, so it may stand for no response. If so, declare it `missing`, in a map "
                f"or with {argument('missing', 'Response=CODE')}. If it is an error, list it under a map's `options`."
            )
        count = sum(map(set(odd).__contains__, given))
        self._notes.append(f"Scored as wrong: {counted(count, 'response')} of {quoted(odd)}, which is never right.")

    def _compare(self, right: _Options, given: _Options, scores: _Scores) -> _Scores:
        result = []
        for index, (option, response, score) in enumerate(zip(right, given, scores, strict=True)):
            if response is not None and option is not None:
                if score is not None and score != (response == option):
                    raise InputError(
                        f"{self._reader.place(self._spec.correct, index)}: this says {'right' if score else 'wrong'}, "
                        f"but the response is {quote(response)} and the right one {quote(option)}. Mend their "
                        "`values`, or take one of `correct` and `correct_response` out of the map."
                    )
                score = response == option
            result.append(None if response is None else score)
        return result

    def _derive(self, right: _Options, scores: _Scores) -> _Options:
        other = dict(zip(self._spec.options, reversed(self._spec.options), strict=True))
        self._notes.append("There is no column of responses. Each follows from the right option and `correct`.")
        return [
            None if score is None or option is None else option if score else other[option]
            for option, score in zip(right, scores, strict=True)
        ]

    def _status(self, from_words: _Options) -> list[str]:
        source = self._spec.no_response
        stated = self._reader.names(source) if source else self._nothing
        reasons = [own or word for own, word in zip(stated, from_words, strict=True)]
        failures = [None if ok else reason or "invalid" for ok, reason in zip(self.answered, reasons, strict=True)]
        if source:
            among(self._reader, source, failures, "status of a missing response", get_args(Status)[1:])
        if count := self.answered.count(False):
            found = sorted(set(filter(None, failures)))
            why = ", since the file does not say why" if found == ["invalid"] and not source else ""
            self._notes.append(
                f"{counted(count, 'trial')} had no response. That is neither right nor wrong, and has the status "
                f"{' or '.join(found)}{why}."
            )
        return [failure or "ok" for failure in failures]

    def _remark(self, given: _Options, scores: _Scores) -> None:
        scored = [score for score in scores if score is not None]
        if len(set(given) - {None}) == 2 and len(scored) >= 50 and (share := sum(scored) / len(scored)) < 0.4:
            self._notes.append(
                f"Only {share:.0%} of the responses are right. Check that the two codes are not swapped."
            )
        if count := sum(ok and score is None for ok, score in zip(self.answered, scores, strict=True)):
            self._notes.append(f"`correct` is empty for {counted(count, 'response')} with nothing to be scored by.")


def _drop_scored_apart(chosen: dict[str | None, str], own: _Options, others: _Options, scores: _Scores) -> None:
    """Two spellings are not one if the source scored a trial that has both as wrong."""
    for spelling, other, score in zip(own, others, scores, strict=True) if chosen else ():
        if score is False and spelling in chosen and chosen[spelling] == other:
            del chosen[spelling]


def _only_spellings(options: Iterable[str]) -> dict[str, str]:
    """Each option by its folded form, unless another has that too."""
    alike = defaultdict(list)
    for option in options:
        alike[folded(option)].append(option)
    return {key: own[0] for key, own in alike.items() if len(own) == 1}
