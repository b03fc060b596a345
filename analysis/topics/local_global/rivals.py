"""Which rule made the estimates of blocks: simple rules and learners side by side."""

import pandas as pd

from yoked.analysis.inference.design import Design
from yoked.analysis.inference.results import Results
from yoked.analysis.inference.topic import Topic
from yoked.analysis.report.charts import Dots, Strip
from yoked.analysis.report.parts import Place, Section
from yoked.analysis.stats.estimates import Estimate
from yoked.analysis.topics.local_global.learning import MARGIN, named, rivals
from yoked.engine.steps.base import Row

_MOST_DRAWN = 3


class Rivals(Topic):
    title = "Rival accounts of the estimates"
    place = Place.FOLDED
    unit = "arm"

    def applies(self, design: Design) -> bool:
        """It has no measure of a task."""
        return False

    def is_shown(self, results: Results) -> bool:
        return any(map(rivals, results.data.arms))

    def describe(self, out: Section, results: Results) -> None:
        fits = {arm: bics for arm in results.data.arms if (bics := rivals(arm))}
        rows: list[Row] = []
        for arm, bics in fits.items():
            best, second, *_ = ranked = sorted(bics, key=bics.__getitem__)
            for model in ranked:
                own: Row = {"model": named(model), "bic": bics[model], "delta_bic": bics[model] - bics[best]}
                rows.append({**arm.head(), "arm": arm.name, **own, "best": model == best})
            lead = bics[second] - bics[best]
            doubt = ", which is too little to tell them apart" if lead < MARGIN else ""
            out.say(f"For {arm.name}, “{named(best)}” has the lowest BIC, by {lead:.1f} over “{named(second)}”{doubt}.")
        models = list(dict.fromkeys(model for bics in fits.values() for model in bics))
        strips = []
        for arm, bics in list(fits.items())[:_MOST_DRAWN]:
            behind = {model: Estimate(bic - min(bics.values())) for model, bic in bics.items()}
            strips.append(Strip(arm.name, [Dots(named(m), arm.colour, behind.get(m, Estimate())) for m in models], 0))
        more = f" The first {_MOST_DRAWN} arms are drawn." if len(fits) > _MOST_DRAWN else ""
        out.chart("global-models", f"Each account's BIC above that of the arm's best. Lower is better.{more}", strips)
        shown = ([row["arm"], row["model"], f"{row['delta_bic']:.1f}"] for row in rows)
        out.show("BIC above the best one's", ["arm", "model", "ΔBIC"], shown, fold_over=12)
        out.tables["global_models"] = pd.DataFrame(rows)
        out.method(
            "Each account has a bias for each participant, and the same covariate if the plan names one. The best of "
            "them need not be the truth, and noisy ratings count against those that use the ratings. A learner with "
            "asymmetries is fitted only where the design has feedback, or the plan asks for it."
        )
