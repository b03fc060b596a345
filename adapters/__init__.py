"""Who answers: a person at a window, a model, a function of the user's, a simulated observer, or a cascade of two."""

import importlib

from yoked.adapters import function
from yoked.adapters.base import Adapter
from yoked.core.arguments import argument
from yoked.core.errors import InputError, no_such

_ADAPTERS = {
    "psychopy": "window.adapter:Window",
    "browser": "browser.adapter:Browser",
    "openai/MODEL": "hosted.openai_api:OpenAI",
    "anthropic/MODEL": "hosted.anthropic_messages:AnthropicMessages",
    "google/MODEL": "hosted.google_content:GoogleContent",
    "azure/MODEL": "hosted.clouds:Azure",
    "bedrock/MODEL": "hosted.clouds:Bedrock",
    "vertex/claude-MODEL": "hosted.clouds:VertexClaude",
    "vertex/MODEL": "hosted.clouds:VertexGemini",
    "hf/MODEL": "local.adapter:LocalModel",
    "sim/pixel": "simulated.pixel:PixelObserver",
    "sim/sdt": "simulated.sdt:SdtObserver",
    "cascade": "cascade:Cascade",
}
PARTICIPANTS = tuple(_ADAPTERS)


def adapter_class(participant: str) -> type[Adapter]:
    """The adapter for a `--participant` value. Its libraries are imported only when it opens."""
    provider, _, model = participant.partition("/")
    if participant.isprintable():
        if place := next((place for form, place in _ADAPTERS.items() if _fits(participant, form)), None):
            module, name = place.split(":")
            found: type[Adapter] = getattr(importlib.import_module(f"yoked.adapters.{module}"), name)
            return found
        if model and provider == "python":
            is_async = function.is_async(function.FUNCTIONS.get(model))
            return function.AsyncFunction if is_async else function.PlainFunction
        if model and provider in function.providers():
            return function.Provider
    known = [*PARTICIPANTS, *(f"{name}/MODEL" for name in function.providers())]
    raise InputError(f"{argument('participant')}: {no_such('participant', participant, known)}")


def _fits(participant: str, form: str) -> bool:
    start = form.removesuffix("MODEL")
    return participant == form or (start != form and participant.startswith(start) and participant != start)
