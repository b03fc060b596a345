"""A model for an experiment, and its activations for the sentences, kept on disk between runs."""

import hashlib
import io
import json
import os
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from yoked.adapters.local.adapter import LocalModel
from yoked.adapters.local.vocabulary import loading, vocabulary
from yoked.core.errors import InputError, require_extra
from yoked.core.safe_writes import replace_file
from yoked.core.spec import Name, Spec
from yoked.neurofeedback.dialogue import Dialogue, shared

if TYPE_CHECKING:
    from yoked.neurofeedback.reader import Reader

_BATCH = 32


class ModelOptions(Spec):
    revision: Name | None = None
    """A branch, tag or commit of the model."""
    device: Name | None = None
    """Such as `cpu` or `cuda:1`. By default a GPU, if there is one."""
    dtype: Literal["float32", "bfloat16", "float16"] | None = None
    """By default bfloat16 on a CUDA GPU that has it, and float32 elsewhere."""


def model_name(given: str) -> str:
    provider = given.partition("/")[0]
    hosted = provider in ("openai", "anthropic") or given.startswith("google/gemini")
    if (hosted or provider in ("sim", "psychopy", "cascade")) and not Path(given).is_dir():
        raise InputError(
            f"{given}: neurofeedback reads activations, which only a local Hugging Face model gives. "
            "Name one as hf/MODEL."
        )
    return LocalModel.resolve(given.removeprefix("hf/"))


class Subject:
    """Its weights load only when `reader` is first used."""

    def __init__(self, name: str, options: ModelOptions, words: Mapping[str, str], labels: int) -> None:
        require_extra("local", "sklearn")
        import transformers

        from yoked.adapters.local.network import placement

        # A folder's digest stands as its revision, so that weights saved anew are never taken for those in memory.
        self.name, self._asked = name, _folder_digest(Path(name)) if os.path.isdir(name) else options.revision  # noqa: PTH112
        self.device, self.dtype = placement(options.device, options.dtype)
        own = vocabulary(name, self._asked, False)
        if own.sees or not own.tokenizer.is_fast:
            raise InputError(f"{name}: neurofeedback needs a chat model of text alone, with a fast tokenizer")
        with loading(name):
            config = transformers.AutoConfig.from_pretrained(name, revision=options.revision).get_text_config()
        self.depth: int = config.num_hidden_layers
        self.width: int = config.hidden_size
        rope = getattr(config, "rope_parameters", None) or {}
        self.context = own.context
        if rope.get("rope_type") == "longrope":  # a longer pass would change every position, also the earlier ones
            self.context = rope.get("original_max_position_embeddings") or config.original_max_position_embeddings
        self.revision = own.revision or self._asked or "unknown"
        self.dialogue = Dialogue(name, own.tokenizer, words, labels)

    @cached_property
    def reader(self) -> "Reader":
        from yoked.adapters.local.network import network
        from yoked.neurofeedback.reader import Reader

        return Reader(network(self.name, self._asked, False, self.device, self.dtype).model)

    def _cache_file(self, sentences: Sequence[str]) -> Path:
        home = Path(os.environ.get("YOKED_CACHE") or Path.home() / ".cache" / "yoked")
        key = _digest([self.name, self.revision, self.dtype, self.dialogue.alone("x").ids, sentences])
        return home / "activations" / f"{key}.npy"

    def tokens(self, sentences: Sequence[str]) -> int:
        """What `activations` reads if none is cached."""
        passages = [self.dialogue.alone(sentence) for sentence in sentences]
        start = min(shared(*(passage.ids for passage in passages)), passages[0].sentence[0])
        return start + sum(len(passage.ids) - start for passage in passages)

    def activations(
        self, sentences: Sequence[str], tick: Callable[[int], None] = lambda tokens: None
    ) -> NDArray[np.float32]:
        """[sentence, layer, width], each sentence as the reply to one fixed request."""
        path, shape = self._cache_file(sentences), (len(sentences), self.depth, self.width)
        try:
            if (found := np.load(path, allow_pickle=False)).shape == shape:
                tick(self.tokens(sentences))
                return np.asarray(found)
        except (OSError, ValueError, EOFError):
            pass  # not there, or damaged
        passages, found = [self.dialogue.alone(sentence) for sentence in sentences], np.zeros(shape, np.float32)
        order, reader = np.argsort([len(passage.ids) for passage in passages], kind="stable"), self.reader
        for batch in np.array_split(order, -(-len(order) // _BATCH)):
            before = reader.tokens_read
            found[batch] = reader.activations([passages[index] for index in batch], passages[0].ids)
            tick(reader.tokens_read - before)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            save_array(path, found)
        except OSError:
            pass  # a cache that cannot be written costs only time
        return found


def save_array(path: Path, array: NDArray[Any]) -> None:
    np.save(content := io.BytesIO(), array, allow_pickle=False)
    replace_file(path, content.getvalue())


def _folder_digest(folder: Path) -> str:
    """By content, so that a copy of the folder is the same model."""
    digests = []
    for path in sorted(folder.iterdir(), key=lambda path: path.name):  # paths themselves sort otherwise on Windows
        if path.suffix in (".json", ".safetensors", ".bin", ".model", ".jinja") and path.is_file():
            with path.open("rb") as file:
                digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    return f"files-{_digest(digests)[:16]}"


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()
