"""Yoked: one protocol for people and models, on the same pixels, with the same log."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import yoked.stats as stats
    from yoked.analyzing import Analysis, analyze
    from yoked.checking import Check, check, list_protocols, load, schema
    from yoked.demonstration import Demo, demo
    from yoked.diagnosing import Finding, doctor
    from yoked.dry_running import DryRun, dry_run
    from yoked.engine.protocol import Protocol
    from yoked.engine.scales import Scale
    from yoked.engine.screens import Choose, Rate, Reply, Show
    from yoked.engine.staircases import Staircase, Threshold, Track
    from yoked.engine.step import BlockState, BlockStep, Step, Trial
    from yoked.exchanging import Transfer, export_data, import_data
    from yoked.introspecting import Neurofeedback, run_neurofeedback
    from yoked.planning import Power, power
    from yoked.previewing import preview
    from yoked.resuming import resume
    from yoked.running import run, run_many
    from yoked.session import Interrupted, Session, Unfinished
    from yoked.set_making import StimulusSet, make_set
    from yoked.stimuli.base import Stimulus, StimulusKind
    from yoked.stimuli.columns import Column
    from yoked.stimuli.errors import InputError, YokedError
    from yoked.stimuli.picture import Picture
    from yoked.stimuli.streams import Stream
    from yoked.verifying import Verification, verify

# Each name is imported on first use, so that the command line starts at once.
_HOMES = {
    "analyzing": ("Analysis", "analyze"),
    "checking": ("Check", "check", "list_protocols", "load", "schema"),
    "demonstration": ("Demo", "demo"),
    "diagnosing": ("Finding", "doctor"),
    "engine.protocol": ("Protocol",),
    "engine.scales": ("Scale",),
    "engine.screens": ("Choose", "Rate", "Reply", "Show"),
    "engine.staircases": ("Staircase", "Threshold", "Track"),
    "engine.step": ("BlockState", "BlockStep", "Step", "Trial"),
    "dry_running": ("DryRun", "dry_run"),
    "exchanging": ("Transfer", "export_data", "import_data"),
    "introspecting": ("Neurofeedback", "run_neurofeedback"),
    "planning": ("Power", "power"),
    "previewing": ("preview",),
    "resuming": ("resume",),
    "running": ("run", "run_many"),
    "session": ("Interrupted", "Session", "Unfinished"),
    "set_making": ("StimulusSet", "make_set"),
    "stimuli.base": ("Stimulus", "StimulusKind"),
    "stimuli.columns": ("Column",),
    "stimuli.errors": ("InputError", "YokedError"),
    "stimuli.picture": ("Picture",),
    "stimuli.streams": ("Stream",),
    "verifying": ("Verification", "verify"),
}
__all__ = [
    "Analysis",
    "BlockState",
    "BlockStep",
    "Check",
    "Choose",
    "Column",
    "Demo",
    "DryRun",
    "Finding",
    "InputError",
    "Interrupted",
    "Neurofeedback",
    "Picture",
    "Power",
    "Protocol",
    "Rate",
    "Reply",
    "Scale",
    "Session",
    "Show",
    "Staircase",
    "Step",
    "Stimulus",
    "StimulusKind",
    "StimulusSet",
    "Stream",
    "Threshold",
    "Track",
    "Transfer",
    "Trial",
    "Unfinished",
    "Verification",
    "YokedError",
    "analyze",
    "check",
    "demo",
    "doctor",
    "dry_run",
    "export_data",
    "import_data",
    "list_protocols",
    "load",
    "make_set",
    "power",
    "preview",
    "resume",
    "run",
    "run_many",
    "run_neurofeedback",
    "schema",
    "stats",
    "verify",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    if name == "__version__":
        from importlib.metadata import version

        return version("yoked")
    if name == "stats":
        return importlib.import_module("yoked.stats")
    for module, names in _HOMES.items():
        if name in names:
            importlib.import_module("yoked.engine.protocol")  # the built-in kinds come before any user's
            return getattr(importlib.import_module(f"yoked.{module}"), name)
    raise AttributeError(f"module 'yoked' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
