"""A local model's weights, and a key-value cache that is reused by common prefix."""

import gc
import inspect
import threading
from collections.abc import Sequence
from typing import Any

import torch
import transformers

from yoked.adapters.local.vocabulary import Prompt, Vocabulary, loading
from yoked.core.arguments import argument
from yoked.core.errors import InputError

IN_USE = threading.RLock()  # both members of a cascade may hold it
"""Held for a whole session. One at a time keeps one set of weights, and one warm cache, in memory."""
_loaded: dict[tuple[str, str | None, str, str], "Network"] = {}


def placement(device: str | None, dtype: str | None) -> tuple[str, str]:
    """A GPU if there is one. A CPU gets float32, since in bfloat16 a cache moves probabilities by up to 0.05."""
    device = device or ("cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu")
    try:
        torch.zeros(1, device=device)
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(
            f"{argument('options', 'device')}: {device} is not available here. Allowed: cpu, or a GPU such as cuda."
        ) from error
    half = False
    if device.startswith("cuda"):
        with torch.cuda.device(device):
            half = torch.cuda.is_bf16_supported(including_emulation=False)
    return device, dtype or ("bfloat16" if half else "float32")


def network(name: str, revision: str | None, sees: bool, device: str, dtype: str) -> "Network":
    key = (name, revision, device, dtype)
    if key not in _loaded:
        _loaded.clear()
        gc.collect()
        source: Any = transformers.AutoModelForImageTextToText if sees else transformers.AutoModelForCausalLM
        with loading(name):
            model = source.from_pretrained(name, revision=revision, dtype=getattr(torch, dtype))
            _loaded[key] = Network(model.to(device).eval())
    return _loaded[key]


class Network:
    def __init__(self, model: Any) -> None:
        self.model = model
        self.tokens_read = 0
        accepted = inspect.signature(model.forward).parameters
        self._cache_argument = "cache" if "cache" in accepted else "past_key_values"
        self._last_only = {"logits_to_keep": 1} if "logits_to_keep" in accepted else {}
        # Qwen-VL and its kin keep the shift that images gave their positions, and apply it to the next context too.
        self._shifting = [module for module in model.modules() if hasattr(module, "rope_deltas")]
        self._cache: Any = None
        self._held: list[object] = []

    def forget(self) -> None:
        self._cache, self._held = None, []

    def cache_bytes(self) -> int:
        tensors = (value for layer in getattr(self._cache, "layers", ()) for value in vars(layer).values())
        return sum(tensor.untyped_storage().nbytes() for tensor in tensors if isinstance(tensor, torch.Tensor))

    def bound(self, limit_bytes: float) -> None:
        """Keep only as much of the context's start as fits."""
        if (size := self.cache_bytes()) > limit_bytes:
            self._keep(int(self._cache.get_seq_length() * limit_bytes / size) - 2)
            for layer in getattr(self._cache, "layers", ()):  # a cropped view would hold on to the whole
                layer.keys, layer.values = layer.keys.clone(), layer.values.clone()
            if self.cache_bytes() > limit_bytes:
                self.forget()

    def _keep(self, count: int) -> None:
        if count == len(self._held):
            return
        layers = getattr(self._cache, "layers", [None])
        if count <= 0 or any(type(layer) is not transformers.cache_utils.DynamicLayer for layer in layers):
            self.forget()  # a sliding window or a recurrent state cannot be wound back
        else:
            self._cache.crop(count - len(self._held))
            del self._held[count:]

    def next_logprobs(self, words: Vocabulary, prompt: Prompt, written: Sequence[int] = ()) -> torch.Tensor:
        """The log-probability of each token after `prompt` and `written`. Only what is new is read."""
        ids = [*prompt.ids, *written]
        keys: list[object] = list(ids)
        for start, end, picture in prompt.images:  # every image has the same ids, so its hash tells them apart
            keys[start:end] = [(key, picture.sha256) for key in keys[start:end]]
        shared = next((i for i, (a, b) in enumerate(zip(keys[:-1], self._held, strict=False)) if a != b), None)
        shared = min(len(keys) - 1, len(self._held)) if shared is None else shared
        self._keep(min((start for start, end, _ in prompt.images if start < shared < end), default=shared))
        if prompt.inputs and written and not self._held:
            self.next_logprobs(words, prompt)

        done = len(self._held)
        for module in () if done else self._shifting:
            module.rope_deltas = None
        new = [picture for start, _, picture in prompt.images if start >= done]
        inputs = dict(prompt.inputs or words.pixel_inputs(new)) if new else {}
        inputs["input_ids"] = torch.tensor([ids[done:]])
        for key, value in inputs.items():
            if isinstance(value, torch.Tensor):
                inputs[key] = value.to(self.model.device, self.model.dtype if value.is_floating_point() else None)
        cache = self._cache
        self.forget()  # if the pass is interrupted, the cache is half written
        with torch.inference_mode():
            output = self.model(**inputs, **{self._cache_argument: cache}, **self._last_only, use_cache=True)
        self._cache = getattr(output, self._cache_argument, None)
        self._held = keys if self._cache is not None else []
        self.tokens_read += len(ids) - done
        return torch.log_softmax(output.logits[0, -1].cpu().double(), dim=-1)
