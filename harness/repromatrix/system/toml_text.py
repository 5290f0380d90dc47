"""Parse a user's TOML, and refuse a small file that would take gigabytes to read."""

import re
import tomllib
from typing import Any

_MAX_KEY_PARTS = 20
_KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?>(?:[^"\\\n]|\\.)*)"|'[^'\n]*+')[ \t]*+\."""
_DEEP_KEY = re.compile(rf"(?:^|[\[{{,])(?:{_KEY_PART}){{{_MAX_KEY_PARTS}}}", re.MULTILINE)


def load_toml(text: str) -> dict[str, Any]:
    """Parse TOML. Whatever is wrong with it is a ValueError."""
    # tomllib's time and memory grow with the square of a key's parts.
    if deep := _DEEP_KEY.search(text):
        line = text.count("\n", 0, deep.start()) + 1
        raise ValueError(f"a key has more than {_MAX_KEY_PARTS} parts, at line {line}")
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
