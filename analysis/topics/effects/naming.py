"""What an effect is called: in tables, in the report, and in the sentence that it earns."""

from dataclasses import replace

from yoked.analysis.inference.measure import Measure
from yoked.analysis.inference.within import Effect
from yoked.analysis.topics.performance import RT
from yoked.analysis.wording import capital, listed, one_of

_SHORTEST_WORDS = 10
"""Shorter values, such as yes and no, say nothing without their column."""


def about(effect: Effect, label: str) -> str:
    """A label of its measure, with the response and the trials that it is of."""
    held = (f"{levels[0].column} = {one_of(map(str, levels))}" for levels in effect.where)
    return label + f" of {effect.response}" * bool(effect.response) + f" where {listed(held)}" * bool(effect.where)


def named(effect: Effect) -> Effect:
    """Its name says all that defines it, so that two arms share a measure only if they share its meaning."""
    of, asked = effect.of, effect.measure
    compared = [f"{first.column}_{first}_vs_{second}" for first, second in effect.differences]
    held = (f"{levels[0].column}_{'_or_'.join(map(str, levels))}" for levels in effect.where)
    per = effect.slope[0].column if effect.slope else ""
    words = [effect.response, of.name, per and f"per_{per}", "_by_".join(compared), *(f"at_{one}" for one in held)]
    name, label = "_".join(filter(None, words)).replace(" ", "_"), about(effect, of.label)
    if not effect.columns:
        own = Measure(name, label, of.spec, of.limits, is_compared=asked.is_planned, is_share=of.is_share)
        return replace(effect, measure=replace(own, primary=asked.is_planned, is_planned=asked.is_planned))

    terms = [f"per unit of {per}"] * bool(per)
    for first, second in effect.differences:
        is_telling = isinstance(first.value, str) and len(f"{first}{second}") >= _SHORTEST_WORDS
        terms.append(f"{first} − {second}" if is_telling else f"{first.column} {first} − {second}")
    spec = "+" + of.spec.lstrip("+")
    measure = Measure(
        name,
        f"{label}, {' × '.join(terms)}",
        "+.3g" if per and not of.percent else spec,
        reference=0,
        primary=asked.primary,
        words=_words(effect),
        means=(_meaning(effect, "higher", "rose"), _meaning(effect, "lower", "fell")),
        brief="difference" if effect.differences else "slope",
        about=of.name if of == RT else "",
        is_planned=asked.is_planned,
    )
    return replace(effect, measure=measure)


def _words(effect: Effect) -> str:
    words = about(effect, effect.of.phrase)
    if effect.slope:
        words = f"the slope on {effect.slope[0].column} of {words}"
    for first, second in effect.differences:
        words = f"the effect of {first.column} ({first} − {second}) on {words}"
    return words


def _meaning(effect: Effect, higher: str, rose: str) -> str:
    if effect.differences:
        *inner, (first, second) = effect.differences
        what = _words(replace(effect, differences=tuple(inner)))
        text = f"{what} was {higher} with {first.column} = {first} than with {second}"
    else:
        text = f"{about(effect, effect.of.phrase)} {rose} with {effect.slope[0].column}"
    return capital(text)
