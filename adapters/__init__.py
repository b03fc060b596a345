"""Who answers: a person at a window, a hosted or local model, a simulated observer, or a cascade of two."""

import importlib

from yoked.adapters.base import Adapter
from yoked.core.arguments import argument
from yoked.core.errors import InputError, no_such

_ADAPTERS = {
    "psychopy": "window.adapter:Window",
    "openai/MODEL": "hosted.openai_chat:OpenAIChat",
    "anthropic/MODEL": "hosted.anthropic_messages:AnthropicMessages",
    "google/MODEL": "hosted.google_content:GoogleContent",
    "hf/MODEL": "local.adapter:LocalModel",
    "sim/pixel": "simulated.pixel:PixelObserver",
    "sim/sdt": "simulated.sdt:SdtObserver",
    "cascade": "cascade:Cascade",
}
PARTICIPANTS = tuple(_ADAPTERS)


def adapter_class(participant: str) -> type[Adapter]:
    """The adapter for a `--participant` value. Its libraries are imported only when it opens."""
    provider, _, model = participant.partition("/")
    place = _ADAPTERS.get(f"{provider}/MODEL" if model and provider != "sim" else participant)
    if place is None or not participant.isprintable():
        raise InputError(f"{argument('participant')}: {no_such('participant', participant, PARTICIPANTS)}")
    module, name = place.split(":")
    found: type[Adapter] = getattr(importlib.import_module(f"yoked.adapters.{module}"), name)
    return found
