"""A turn and its context as chat messages, the same for every model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from yoked.engine.screens import Question
from yoked.engine.turn import Memory
from yoked.engine.words import fill
from yoked.stimuli.base import Still, stills
from yoked.stimuli.clip import Clip
from yoked.stimuli.picture import Picture

Role = Literal["system", "user", "assistant"]


@dataclass(frozen=True)
class Message:
    role: Role
    parts: tuple[Still, ...]
    settled: bool = False
    """Later requests will start with this message and all before it."""


def conversation(
    memories: Sequence[Memory],
    words: Mapping[str, str],
    how_to_answer: Callable[[Question], str],
    *,
    again: bool = False,
    magnify: Callable[[Picture], Picture] | None = None,
) -> list[Message]:
    """Alternating messages that end with the last question among `memories`. The protocol's words are unchanged."""
    messages: list[Message] = []
    waiting: list[Still] = []
    settled = True
    for memory in memories:
        screen = memory.screen
        settled = settled and memory.settled
        waiting += [words["image_gone"]] * memory.images_gone
        if waiting and screen.parts and isinstance(waiting[-1], Picture) and isinstance(screen.parts[0], Picture):
            waiting.append(words["next_screen"])  # or an example would run into the stimulus after it
        for part in screen.parts:
            if isinstance(part, Clip):
                waiting.append(fill(words["clip_frames"], frames=len(part.frames), frame_ms=f"{part.frame_ms:.4g}"))
            waiting += stills([part])
        if not isinstance(screen, Question):
            continue
        waiting += [screen.question, how_to_answer(screen)]
        if memory.said is None and again:
            waiting.append(words["answer_again"])
        if magnify:
            waiting = [part if isinstance(part, str) else magnify(part) for part in waiting]
        messages.append(Message("user", _joined(waiting), settled))
        waiting = []
        if memory.said is not None:
            messages.append(Message("assistant", (memory.said.strip(),), settled))
    return messages


def _joined(parts: Sequence[Still]) -> tuple[Still, ...]:
    """Neighbouring texts as one, since chat templates would run them together."""
    joined: list[Still] = []
    for part in parts:
        if isinstance(part, Picture):
            joined.append(part)
        elif joined and isinstance(joined[-1], str) and part.strip():
            joined[-1] += "\n\n" + part
        elif part.strip():
            joined.append(part)
    return tuple(joined)


def settled_count(messages: Sequence[Message]) -> int:
    """How many of the first messages are settled."""
    return next((index + 1 for index in reversed(range(len(messages))) if messages[index].settled), 0)


def images_in(messages: Sequence[Message]) -> list[Picture]:
    return [part for message in messages for part in message.parts if isinstance(part, Picture)]


def text_tokens(messages: Sequence[Message]) -> int:
    """A rough count: four bytes a token, and four tokens a message."""
    size = sum(len(part.encode()) for message in messages for part in message.parts if isinstance(part, str))
    return size // 4 + 4 * len(messages)


def transcript(messages: Sequence[Message]) -> str:
    def show(part: Still) -> str:
        return part if isinstance(part, str) else "<image {} × {}, sha256 {}>".format(*part.size, part.sha256)

    return "\n".join(f"[{message.role}]\n" + "\n".join(map(show, message.parts)) for message in messages)
