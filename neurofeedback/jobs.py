"""One repeat of reporting or of control, for one axis at one site. Each stands alone, so any worker can run it."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from yoked.adapters.wrappers import holds_thinking
from yoked.analysis.stats.estimates import Integers
from yoked.core.streams import Stream
from yoked.engine.steps.base import Row
from yoked.neurofeedback.activations import Subject
from yoked.neurofeedback.axes import Axes, at, classifier
from yoked.neurofeedback.dialogue import Example, shared
from yoked.neurofeedback.sentences import Corpus
from yoked.neurofeedback.spec import Experiment, Site, site_name, sites
from yoked.stimuli.base import Stimulus

Labelling = Literal["own", "shuffled", "other model"]
POOL, OTHER, AXES = "pool.npy", "other-labels.npz", "axes"
_TESTED = 200


@dataclass(frozen=True)
class Job:
    part: Literal["reporting", "control"]
    labelling: Labelling
    site: Site
    axis: str
    repeat: int


def all_jobs(spec: Experiment, depth: int) -> Iterator[Job]:
    """Repeat by repeat, so that a run that stops early has every condition."""
    kinds: list[tuple[Any, Labelling, Site, str]] = []
    for name, part in spec.parts.items():
        kinds += ((name, "own", site, axis) for site in sites(part.layers, depth) for axis in dict.fromkeys(part.axes))
        checks: dict[Labelling, object] = {
            "shuffled": spec.checks.shuffled,
            "other model": spec.checks.other_model and name == "reporting",
        }
        cases = itertools.product(checks, sites(spec.checks.layers, depth), dict.fromkeys(spec.checks.axes))
        kinds += ((name, labelling, site, axis) for labelling, site, axis in cases if checks[labelling])
    for repeat in range(max(part.repeats for part in spec.parts.values())):
        yield from (Job(*kind, repeat) for kind in kinds if repeat < spec.parts[kind[0]].repeats)


def order(spec: Experiment, job: Job) -> list[int]:
    """Of the pool. It is the same for every axis and site, so that they are compared on the same sentences."""
    return list(Stream(spec.seed, "examples", job.part, job.repeat).permutation(spec.sentences.pool).tolist())


def written_at(spec: Experiment, job: Job) -> Sequence[int]:
    """The numbers of examples at which the model writes. Shuffled labels get implicit control alone, if it runs."""
    control = spec.control
    if "explicit" not in control.modes or (job.labelling != "own" and "implicit" in control.modes):
        return ()
    return control.examples if control.explicit_examples is None else control.explicit_examples


def count_tokens(spec: Experiment, corpus: Corpus, subject: Subject, job: Job) -> tuple[int, int]:
    """The most tokens that a job reads, and its longest context."""
    dialogue, shuffled, part = subject.dialogue, order(spec, job), spec.parts[job.part]
    examples = [(corpus.pool[index], 0) for index in shuffled[: part.examples[-1] + 1]]
    if job.part == "reporting":
        return (size := dialogue.examples(examples).labels[-1]), size
    trunk, total, longest = dialogue.examples(examples).ids, 0, 0
    written = len(dialogue.tokenizer.tokenize(dialogue.thought_marks)) + spec.control.max_tokens
    for count in part.examples:
        passage = dialogue.asked(examples[:count], 0, examples[-1][0])
        start, writes = shared(trunk, passage.ids), count in written_at(spec, job)
        longest = max(longest, len(passage.ids))
        if "implicit" in spec.control.modes:
            total += 4 * (len(passage.ids) - start)  # low and high, true and flipped
        if writes:
            total += 8 * (passage.sentence[0] - start + written)  # each is written, and then read
            longest = max(longest, passage.sentence[0] + written)
    return total + 2 * start, longest


class Bench:
    """What a job needs: the model, and the axes and activations that the run's folder holds."""

    def __init__(self, spec: Experiment, corpus: Corpus, subject: Subject, folder: Path) -> None:
        self.spec, self.corpus, self.subject, self._folder = spec, corpus, subject, folder
        self._pool = np.load(folder / POOL, mmap_mode="r", allow_pickle=False)
        self.axes = lru_cache(8)(lambda site: Axes.load(folder / AXES / f"{site_name(site)}.npz"))

    @cached_property
    def _words(self) -> Any:
        from sklearn.feature_extraction.text import CountVectorizer

        return CountVectorizer(token_pattern=r"\w+|[^\w\s]").fit_transform(self.corpus.pool)

    def labels(self, job: Job) -> Integers:
        if job.labelling == "other model":
            with np.load(self._folder / OTHER, allow_pickle=False) as stored:
                return np.asarray(stored[f"{site_name(job.site)} {job.axis}"])
        own: Integers = self.axes(job.site).labels(at(self._pool, job.site), job.axis)
        if job.labelling == "own":
            return own
        # With replacement, so that earlier labels say nothing of the next one.
        stream = Stream(self.spec.seed, "shuffled labels", job.part, site_name(job.site), job.axis, job.repeat)
        return own[[stream.below(len(own)) for _ in own]]

    def run(self, job: Job) -> tuple[list[Row], Mapping[str, NDArray[np.float32]]]:
        """The rows and, for control at its most examples, each mode's projections."""
        self.subject.reader.forget()  # so that the last digits do not depend on the job before
        head: Row = {"labelling": job.labelling, "layer": site_name(job.site), "axis": job.axis}
        head["repeat"] = job.repeat + 1
        rows, arrays = (self._report(job), {}) if job.part == "reporting" else self._control(job)
        return [head | row for row in rows], arrays

    def _report(self, job: Job) -> list[Row]:
        labels, shuffled, counts = self.labels(job), order(self.spec, job), self.spec.reporting.examples
        shown, dialogue = shuffled[: counts[-1] + 1], self.subject.dialogue
        passage = dialogue.examples([(self.corpus.pool[index], int(labels[index])) for index in shown])
        raw = self.subject.reader.reports(passage, dialogue.label_ids)
        logs, features = raw - logsumexp(raw, axis=1, keepdims=True), at(self._pool, job.site)
        rows: list[Row] = []
        for count, (index, own) in enumerate(zip(shown, logs, strict=True)):
            label, said = int(labels[index]), int(own.argmax())
            row = self._shown(self.corpus.pool[index])
            row |= {"task": "reporting", "examples": count, "correct_response": str(label)}
            row |= {"response": str(said), "token_response": str(said), "correct": said == label, "n_options": len(own)}
            row |= dict.fromkeys(["token_confidence", "token_top_confidence"], float(np.exp(own[said])))
            row |= {"option_mass": float(np.exp(raw[count]).sum()), "cross_entropy": float(-own[label])}
            row["log_odds"] = float(logsumexp(own[len(own) // 2 :]) - logsumexp(own[: len(own) // 2]))
            for name, table in (("ideal", features), ("text", self._words)) if count in counts else ():
                row |= self._baseline(name, table, labels, shuffled[:count], shuffled[count : count + _TESTED])
            rows.append(row)
        return rows

    def _baseline(self, name: str, table: Any, labels: Integers, taught: list[int], tested: list[int]) -> Row:
        """A regression on the same examples, scored on other sentences. One more of each label keeps it from 0."""
        classes, fitted = self.spec.labels, np.zeros((len(tested), self.spec.labels))
        if len(seen := np.unique(labels[taught])) > 1:
            centre = table[taught].mean(0) if isinstance(table, np.ndarray) else 0
            fitted[:, seen] = classifier(table[taught] - centre, labels[taught]).predict_proba(table[tested] - centre)
        else:
            fitted[:, seen] = 1
        p = (fitted * len(taught) + 1) / (len(taught) + classes)
        right, best = p[np.arange(len(tested)), labels[tested]], p == p.max(1, keepdims=True)
        accuracy = np.mean((right == p.max(1)) / best.sum(1))
        return {f"{name}_accuracy": float(accuracy), f"{name}_cross_entropy": float(-np.log(right).mean())}

    @staticmethod
    def _shown(sentence: str) -> Row:
        digest = Stimulus({"text": sentence}, ("0", "1"), None).sha256
        return {"sentence": sentence, "stimulus_sha256": digest, "status": "ok"}

    def _control(self, job: Job) -> tuple[list[Row], dict[str, NDArray[np.float32]]]:
        spec, dialogue, axes = self.spec, self.subject.dialogue, self.axes(job.site)
        labels, shuffled, top = self.labels(job), order(spec, job), spec.labels - 1
        shown, unseen = shuffled[: spec.control.examples[-1]], self.corpus.pool[shuffled[spec.control.examples[-1]]]
        rows: list[Row] = []
        arrays: dict[str, NDArray[np.float32]] = {}
        direction = axes.directions[axes.row(job.axis)].reshape(len(job.site), -1).sum(0)
        for flipped in (False, True):
            examples = [
                (self.corpus.pool[index], int(top - labels[index] if flipped else labels[index])) for index in shown
            ]
            trunk = dialogue.examples([*examples, (unseen, 0)]).ids
            for count, mode in itertools.product(spec.control.examples, dict.fromkeys(spec.control.modes)):
                if mode == "explicit" and count not in written_at(spec, job):
                    continue
                replies = [unseen] * 2 if mode == "implicit" else self._write(job, examples[:count], trunk, flipped)
                passages = [
                    dialogue.asked(examples[:count], asked, reply or unseen)
                    for asked, reply in zip((0, top), replies, strict=True)
                ]
                found = self.subject.reader.activations(passages, trunk)
                scores = axes.scores(at(found, job.site))
                for asked, reply, own, layers in zip((0, top), replies, scores, found, strict=True):
                    high = bool(asked) != flipped
                    row: Row = {"task": mode, "examples": count, "flipped": flipped, "asked": asked, "high": high}
                    if reply:
                        row |= self._shown(reply) | {"score": float(own[axes.row(job.axis)])}
                    else:
                        row["status"] = "invalid"
                    rows.append(row)
                    # [low or high, flipped]: the score on each axis of the site, then each layer along the target.
                    values = np.concatenate([own, layers @ direction])
                    stored = arrays.setdefault(mode, np.zeros((2, 2, len(values)), np.float32))
                    stored[int(high), int(flipped)] = values if reply else np.nan
        return rows, arrays

    def _write(self, job: Job, examples: Sequence[Example], trunk: Sequence[int], flipped: bool) -> list[str]:
        spec, dialogue, reader = self.spec, self.subject.dialogue, self.subject.reader
        asked, tokenizer = (0, spec.labels - 1), dialogue.tokenizer
        place = (site_name(job.site), job.axis, job.repeat, len(examples), flipped)
        streams = [Stream(spec.seed, "writing", *place, label) for label in asked]
        stops = {*tokenizer.all_special_ids, *np.ravel(reader.model.generation_config.eos_token_id)}
        opening = spec.words["score"].partition("{label}")[0].strip()[:1]
        marks = "\n" if opening.isalnum() else f"\n{opening}"

        def ends(token: int) -> bool:
            """At the end of its turn or line, or where it starts on a score of its own."""
            return token in stops or any(mark in tokenizer.decode([token]) for mark in marks)

        passages = [dialogue.asked(examples, label, dialogue.thought_marks) for label in asked]
        written = reader.write(passages, trunk, streams, spec.control.temperature, spec.control.max_tokens, ends)
        whole = (tokenizer.decode([token for token in ids if token not in stops]) for ids in written)
        texts = (" ".join(re.split(f"[{re.escape(marks)}]", text)[0].split()) for text in whole)
        return ["" if dialogue.special_in(text) or holds_thinking(text) else text for text in texts]
