"""Spell a word for a shell, with variables in the places of its secrets."""

import shlex
from collections.abc import Sequence


def shell_word(parts: Sequence[str], variables: Sequence[str], hint: str = "") -> str:
    """Join the public parts of a word, with a variable between each two.

    A shell in which one of the variables is not set stops, and prints the hint.
    """
    first, *rest = (shlex.quote(part) if part else "" for part in parts)
    pairs = zip(variables, rest, strict=True)
    return first + "".join(f'"${{{name}:?{hint}}}"{part}' for name, part in pairs) or "''"
