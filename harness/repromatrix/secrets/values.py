"""Find given secret values in text, in each spelling that a program or a shell gives them."""

import json
import re
from collections.abc import Callable, Iterable
from urllib.parse import quote

from repromatrix.secrets.addresses import HIDDEN
from repromatrix.text import plain

_NAME_ENDING = r"(?i:token|secret|pass(?:word|wd|phrase)?|key|auth|pwd|credentials?)"
_LABEL = rf"(?:{_NAME_ENDING}[\"']?(?:=|: ?)|(?<!\w)-[\w-]{{0,40}}{_NAME_ENDING} )[\"']?"
_SWITCH = re.compile(r"\d{0,3}|true|false|yes|no|on|off|none|null|unset|\*+", re.IGNORECASE)
_VERSION = re.compile(r"\d+(?:\.\d+)+\w*")
_CUT = re.compile(r"…|\.\.\.|$", re.MULTILINE)
_SHORTEST_BEFORE = {"…": 3, "...": 8, "": 12}


class SecretValues:
    def __init__(self, values: Iterable[str]) -> None:
        found = {x for value in values for x in _spellings(value) if not _SWITCH.fullmatch(x)}
        self.spellings = sorted(found, key=lambda spelling: (-len(spelling), spelling))

    def replace(self, text: str, replacement: Callable[[str], str] = lambda _: HIDDEN) -> str:
        for secret in self.spellings:
            if secret in text:
                text = re.sub(_pattern(secret), rf"\g<1>{replacement(secret)}", text)
        return text

    def without_cut_ones(self, text: str) -> str:
        """Hide what is left of a secret where a message was cut short in the middle of it."""
        for secret in self.spellings:
            if len(secret) > 8 and secret[:3] in text:
                text = _without_start_of(secret, text)
        return text

    def is_labelled(self, label: object, value: object) -> bool:
        """Tell whether a value is a secret that follows its name, as an item or under a key."""
        return value in self.spellings and bool(re.search(rf"{_NAME_ENDING}$", str(label)))


def _spellings(value: str) -> set[str]:
    whole = plain(value).strip()
    return {
        whole,
        " ".join(whole.split()),
        quote(whole, safe=""),
        json.dumps(whole)[1:-1],
        repr(whole)[1:-1],
        ascii(whole)[1:-1],
        whole.replace("'", "'\"'\"'"),
        whole.replace('"', '""'),
        *(line.strip() for line in whole.splitlines() if len(line.strip()) >= 16),
    }


def _pattern(secret: str) -> str:
    """Return a pattern for a secret, whose first group is the text before it that stays."""
    literal = re.escape(secret)
    if len(secret) < 6 or _VERSION.fullmatch(secret):
        # Too like ordinary text to remove, except where it is labelled as a secret.
        return rf"({_LABEL}){literal}(?![\w.])"
    if len(secret) < 16 and re.fullmatch(r"[a-z]+|[0-9a-f]+", secret):
        # Could be part of a longer word, a number or a hash, or the name in a pin.
        return rf"()(?<![^\W_])(?<!\d\.){literal}(?![^\W_]|[\w.-]{{0,60}}==)"
    return rf"{literal}()"


def _without_start_of(secret: str, text: str) -> str:
    parts, done = [], 0
    for cut in _CUT.finditer(text):
        # Only our own mark is sure to be a cut. Elsewhere it takes more, and no path or address.
        shortest = _SHORTEST_BEFORE[cut[0]]
        if len(secret) <= shortest or (cut[0] != "…" and "/" in secret):
            continue
        first, end = max(done, cut.start() - len(secret)), cut.start()
        start = text.find(secret[:shortest], first, end)
        while start >= 0 and not secret.startswith(text[start:end]):
            start = text.find(secret[:shortest], start + 1, end)
        if start >= 0:
            parts += [text[done:start], HIDDEN]
            done = end
    return "".join([*parts, text[done:]])
