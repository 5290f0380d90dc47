"""Mark a file that is meant to be committed, so that any clone can tell whether it was edited."""

from repromatrix.digest import digest

_SEAL = "# `repromatrix revive` wrote this, and replaces it until you edit it ({}).\n"


def sealed(text: str) -> str:
    return _seal(text.encode()) + text


def is_sealed(content: bytes) -> bool:
    first, _, rest = content.partition(b"\n")
    return first + b"\n" == _seal(rest).encode()


def _seal(content: bytes) -> str:
    return _SEAL.format(digest(content.hex())[:8])
