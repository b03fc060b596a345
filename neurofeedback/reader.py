"""Reads passages with a decoder: its residual stream, its reports of labels, and what it writes."""

import copy
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from yoked.core.arguments import argument
from yoked.core.errors import YokedError
from yoked.core.streams import Stream
from yoked.neurofeedback.dialogue import Passage, shared

Activations = NDArray[np.float32]
"""[sentence, layer, width]"""
_PLAIN_LAYERS = ("DynamicLayer", "DynamicSlidingWindowLayer")  # others hold a state that cannot be repeated


class Reader:
    """Keeps the keys and values of one trunk of tokens, from which batches branch off."""

    def __init__(self, model: Any, *, reuse: bool = True) -> None:
        self.model, self._reuse, self.tokens_read = model, reuse, 0
        depth = model.config.get_text_config().num_hidden_layers
        lists = (m for m in model.modules() if isinstance(m, torch.nn.ModuleList) and len(m) == depth)
        if (blocks := next(lists, None)) is None:
            raise YokedError(f"{type(model).__name__} has no list of its {depth} layers, so they cannot be read")
        self._blocks = blocks
        accepted = inspect.signature(model.forward).parameters
        self._cache_key = "cache" if "cache" in accepted else "past_key_values"
        self._selects = "logits_to_keep" in accepted
        self.forget()

    def forget(self) -> None:
        self._trunk: tuple[int, ...] = ()
        self._cache: Any = None

    def _forward(self, rows: Sequence[Sequence[int]], cache: Any, places: Sequence[int] = (-1,)) -> tuple[Any, Any]:
        """The logits at `places`, and the cache. Rows are padded at their end, which no earlier token sees."""
        width = max(map(len, rows))
        ids = torch.tensor([[*row, *[0] * (width - len(row))] for row in rows], device=self.model.device)
        wanted = torch.tensor([place % width for place in places], device=self.model.device)
        selection = {"logits_to_keep": wanted} if self._selects else {}
        with torch.inference_mode():
            output = self.model(input_ids=ids, use_cache=True, **{self._cache_key: cache}, **selection)
        self.tokens_read += sum(map(len, rows))
        return output.logits if self._selects else output.logits[:, wanted], getattr(output, self._cache_key, None)

    def _branch(self, passages: Sequence[Passage], trunk: Sequence[int]) -> tuple[list[tuple[int, ...]], Any, int]:
        """What is left to read of each, a cache of the rest for all of them, and its length."""
        size = min(shared(trunk, *(p.ids for p in passages)), *(min(p.sentence[0], len(p.ids) - 1) for p in passages))
        if size and self._reuse:
            held, cache = self._trunk, self._cache
            if tuple(trunk[: len(held)]) != held or len(held) > size:
                held, cache = (), None
            self.forget()  # an interrupted pass leaves a cache half written
            if len(held) < size:
                cache = self._forward([trunk[len(held) : size]], cache)[1]
            self._trunk, self._cache = tuple(trunk[:size]), cache
            if all(type(layer).__name__ in _PLAIN_LAYERS for layer in getattr(cache, "layers", [None])):
                with torch.inference_mode():
                    (cache := copy.deepcopy(cache)).batch_repeat_interleave(len(passages))
                return [p.ids[size:] for p in passages], cache, size
            self._reuse = False
        return [p.ids for p in passages], None, 0

    def activations(self, passages: Sequence[Passage], trunk: Sequence[int] = ()) -> Activations:
        """The output of each block, so before the final norm, averaged over the last sentence's tokens."""
        rows, cache, start = self._branch(passages, trunk)
        weights = torch.zeros(len(rows), 1, max(map(len, rows)), device=self.model.device)
        for row, (first, end) in enumerate(passage.sentence for passage in passages):
            weights[row, 0, first - start : end - start] = 1 / (end - first)
        found = []

        def keep(block: Any, inputs: Any, output: Any) -> None:
            stream = output[0] if isinstance(output, tuple) else output
            found.append((weights.to(stream.device) @ stream.float())[:, 0].cpu())

        hooks = [block.register_forward_hook(keep) for block in self._blocks]
        try:
            self._forward(rows, cache)
        finally:
            for hook in hooks:
                hook.remove()
        return _finite(torch.stack(found, dim=1).numpy())

    def reports(self, passage: Passage, label_ids: Sequence[int]) -> NDArray[np.float64]:
        """[example, label]: log-probabilities at the token before each label, which has seen only earlier ones."""
        logits, _ = self._forward([passage.ids[: passage.labels[-1]]], None, [place - 1 for place in passage.labels])
        return _finite(torch.log_softmax(logits[0].float(), dim=-1)[:, list(label_ids)].cpu().double().numpy())

    def write(
        self,
        passages: Sequence[Passage],
        trunk: Sequence[int],
        streams: Sequence[Stream],
        temperature: float,
        most: int,
        ends: Callable[[int], bool],
    ) -> list[list[int]]:
        """Sample a reply to each, up to and with the first token for which `ends` holds."""
        if len({len(passage.ids) for passage in passages}) > 1:
            return [
                self.write([p], trunk, [s], temperature, most, ends)[0] for p, s in zip(passages, streams, strict=True)
            ]
        rows, cache, _ = self._branch(passages, trunk)
        replies: list[list[int]] = [[] for _ in passages]
        going = set(range(len(passages)))
        for _ in range(most):
            logits, cache = self._forward(rows, cache)
            totals = _finite(torch.softmax(logits[:, 0].cpu().double() / temperature, dim=-1).cumsum(-1).numpy())
            tokens = [
                int(np.searchsorted(own, stream.uniform() * own[-1]))
                for own, stream in zip(totals, streams, strict=True)
            ]
            for index in going:
                replies[index].append(tokens[index])
            going = {index for index in going if not ends(tokens[index])}
            if not going:
                break
            # With no cache, all that came before is read again.
            rows = [(*row, token) if cache is None else (token,) for row, token in zip(rows, tokens, strict=True)]
        return replies


def _finite(values: NDArray[Any]) -> NDArray[Any]:
    if not np.isfinite(values).all():
        raise YokedError(f"The model gave values that are not finite. Try {argument('options', 'dtype=float32')}.")
    return values
