"""Taking off what servers leave around a reply: a chat template's tokens, and thinking."""

import re
from dataclasses import dataclass

_THINK = r"(?:\w{1,10}:)?(?:think|thinking|thought|reasoning)"
_THOUGHT_START = re.compile(
    rf"<{_THINK}>|\[THINK\]|◁think▷|<\|channel\|?>(?:analysis|thought)|<\|(?:START_THINKING|begin_of_thought)\|>"
    r"|\A\s{0,9}(?-i:analysis(?=[A-Z]))",  # gpt-oss, where the server has dropped its tokens
    re.IGNORECASE,
)
_THOUGHT_END = re.compile(
    rf"</{_THINK}>|\[/THINK\]|◁/think▷|<channel\|>|<\|(?:END_THINKING|end_of_thought)\|>"
    r"|<\|channel\|>final(?:[^<]{0,9}<\|constrain\|>\w{1,9})?<\|message\|>|assistantfinal",
    re.IGNORECASE,
)
_TURN_END = re.compile(
    r"<[|｜](?:im_end|eot_id|eom_id|eot|end|return|endoftext|end_of_text|end▁of▁sentence|END_OF_TURN_TOKEN|user)[|｜]>"
    r"|</s>|<eos>|<end_of_turn>|<end_of_utterance>|<turn\|>|\[INST\]"
)
_TOKEN = re.compile(
    r"(?:<\|(?:im_start|start|start_header_id)\|>|<start_of_turn>)(?:assistant|model)"
    r"|<[|｜][^<>\s]{1,40}[|｜]>|<s>|<bos>|<pad>|\A\s{0,9}(?:Assistant|AI):"
)


@dataclass(frozen=True)
class Unwrapped:
    text: str
    """The reply with blanks in place of all else, so that each character keeps its position."""
    thinking: str = ""

    @property
    def said(self) -> str:
        return self.text.strip()


def unwrap(raw: str) -> Unwrapped:
    """Thinking counts only where it leads. A template may have opened it, so its start can be missing."""
    opened, closed = _THOUGHT_START.search(raw), _THOUGHT_END.search(raw)
    begin, thinking = 0, ""
    if opened and (not closed or opened.start() < closed.start()):
        if not _without_tokens(raw[: opened.start()]).strip():
            thinking = raw[opened.end() : closed.start() if closed else None]
            begin = closed.end() if closed else len(raw)
    elif closed:
        thinking, begin = raw[: closed.start()], closed.end()
    ended = _TURN_END.search(raw, begin)
    reply = raw[begin : ended.start() if ended else None]
    return Unwrapped(" " * begin + _without_tokens(reply), _without_tokens(thinking).strip())


def holds_thinking(text: str) -> bool:
    return bool(_THOUGHT_START.search(text) or _THOUGHT_END.search(text))


def _without_tokens(text: str) -> str:
    return _TOKEN.sub(lambda token: " " * len(token[0]), text)
