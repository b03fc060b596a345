"""The demo: two simulated observers take a built-in protocol, the second yoked to the first."""

from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from yoked.checking import PathLike
from yoked.engine.folder import picture_path
from yoked.running import run
from yoked.session import Session
from yoked.stimuli.image_files import read_picture
from yoked.verifying import Verification, verify

_COLOURS = ("#0072B2", "#D55E00")


@dataclass(frozen=True)
class Demo:
    source: Session
    yoked: Session
    verification: Verification
    picture: Path

    def __str__(self) -> str:
        summaries = (session.summary() for session in (self.source, self.yoked))
        return "\n\n".join(
            ["Both observers are simulated.", *summaries, str(self.verification), f"Picture: {self.picture}"]
        )


def demo(out: PathLike = "yoked-demo") -> Demo:
    """Run the demo, with no key, display or download."""
    longer = {"timeline.main.repeats": 6}
    source = run("first", "sim/pixel", seed=1, set=longer, out=out)
    yoked = run(
        "first", "sim/sdt", yoke=source, set=longer, options={"confidence_bias": 0.5, "meta_noise": 0.5}, out=out
    )
    picture = Path(out) / "demo.png"
    _draw([source, yoked], picture)
    return Demo(source, yoked, verify(source, yoked), picture)


def _draw(sessions: list[Session], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 6.4), layout="constrained")
    figure.suptitle("Two simulated observers, on the same pixels", fontweight="bold")
    (stimulus, track), (local, whole) = figure.subplots(2, 2)
    for index, (session, colour) in enumerate(zip(sessions, _COLOURS, strict=True)):
        name = session.info.participant.adapter + " (yoked)" * bool(session.info.yoke)
        trials, blocks = (table[~table["practice"]] for table in (session.trials, session.blocks))
        track.plot(
            trials["trial"],
            trials["level"],
            color=colour,
            linewidth=(4, 1.3)[index],
            alpha=(0.45, 1)[index],
            label=name,
        )
        means = [fmean(trials["confidence"][trials["correct"] == outcome]) for outcome in (False, True)]
        local.bar_label(local.bar([index * 0.36 - 0.18, index * 0.36 + 0.82], means, 0.34, color=colour), fmt="%.1f")
        whole.scatter(blocks["accuracy"] * 100, blocks["estimate"], color=colour, marker="os"[index], alpha=0.8)
    first = trials.iloc[0]
    stimulus.imshow(read_picture(picture_path(sessions[0].path, first["stimulus_sha256"])).pixels, cmap="gray")
    stimulus.set(
        title=f"Trial {first['trial']}: {first['stim_n_left']} against {first['stim_n_right']} dots",
        xticks=[],
        yticks=[],
    )
    track.set(title="The first one's staircase, replayed to the second", xlabel="trial", ylabel="difference (dots)")
    track.legend(frameon=False)
    local.set(
        title="Confidence on each trial",
        xticks=[0, 1],
        xticklabels=["errors", "right answers"],
        ylabel="mean rating (1–6)",
        ylim=(1, 6),
    )
    whole.axline((50, 50), slope=1, color="grey", linewidth=0.8, linestyle=":")
    whole.set(
        title="The estimate of each block",
        xlabel="real accuracy (%)",
        ylabel="estimate (%)",
        xlim=(40, 100),
        ylim=(40, 100),
    )
    for axes in (track, local, whole):
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)
