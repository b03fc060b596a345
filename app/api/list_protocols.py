"""What is built in."""

from yoked.adapters import PARTICIPANTS
from yoked.protocols import loader


def list_protocols() -> dict[str, str]:
    """List the built-in protocols.

    Returns
    -------
    dict
        The description of each, by name.

    Examples
    --------
    >>> "first" in yoked.list_protocols()
    True
    """
    return descriptions("")


def descriptions(category: str) -> dict[str, str]:
    return {name: loader.read(path)[0].data["description"] for name, path in loader.built_ins(category).items()}


def catalogue() -> str:
    """Every built-in and every participant, as `yoked list` prints them."""
    lines = []
    for title, category in (("Protocols", ""), ("Stimulus sets", "sets"), ("Neurofeedback", "neurofeedback")):
        lines.append(f"{title}:")
        lines += (f"  {name:<26} {text}" for name, text in descriptions(category).items())
    return "\n".join([*lines, "Participants:", "  " + ", ".join(PARTICIPANTS)])
