"""The one way out for text. The terminal, users' files and the store all pass through `hide`.

Secrets are noted where they come in, and stay known for the life of the process. The store asks
for seals in place of `***`, so that a command which is given the same secrets reads back exactly
what was written.
"""

import json
import os
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from repromatrix.digest import digest
from repromatrix.results import Outcome
from repromatrix.secrets.addresses import CREDENTIALS, HIDDEN, passwords_in, without_credentials
from repromatrix.secrets.names import is_secret_name, secret_arguments
from repromatrix.secrets.values import SecretValues

_SEAL = re.compile(r"<\*\*\*[0-9a-f]{16}>")
FIELD_NAME = re.compile(r"[a-z_]{1,20}")
"""A key of our own documents, which must survive a secret that is spelt like it."""


@dataclass
class Noted:
    values: set[str] = field(default_factory=set)
    credentials: set[str] = field(default_factory=set)
    """The parts of addresses that `CREDENTIALS` matched."""
    public: set[str] = field(default_factory=lambda: {"python", "repromatrix", *Outcome})


_noted = Noted()


def note_secrets(values: Iterable[str]) -> None:
    _noted.values.update(list(values))


def note_arguments(words: Sequence[str]) -> None:
    """Note the secret values and the addresses among the words of a command."""
    note_secrets(secret_arguments(words))
    note_addresses("\n".join(words))


def note_addresses(text: str) -> None:
    """Note the credentials of each address in a text."""
    _noted.credentials.update([found[0] for found in CREDENTIALS.finditer(text)])
    note_secrets(passwords_in(text))


def note_public(names: Iterable[str]) -> None:
    """Note the names and versions that say what a result is about. None of them is a secret."""
    _noted.public.update(list(names))


class Door:
    """What is known to be secret at one moment."""

    def __init__(self, values: Iterable[str], credentials: Iterable[str]) -> None:
        self.values = SecretValues(values)
        self._credentials = set(credentials)
        self._unsealed = {_seal_of(x): x for x in (*self.values.spellings, *self._credentials)}

    def text(self, text: str) -> str:
        return self.values.without_cut_ones(self.values.replace(without_credentials(text)))

    def document(self, value: Any) -> Any:
        """Hide the secrets in JSON data, and leave its shape, its numbers and its fields."""
        return self._walk(value, self.text, lambda _: HIDDEN)

    def sealed(self, text: str) -> str:
        """Seal the known secrets in JSON text, and remove any other credentials."""

        def seal_address(found: re.Match[str]) -> str:
            is_known = found[0] in self._credentials
            return _seal_of(found[0]) if is_known else without_credentials(found[0])

        def seal(string: str) -> str:
            return self.values.replace(CREDENTIALS.sub(seal_address, string), _seal_of)

        return json.dumps(self._walk(json.loads(text), seal, _seal_of), separators=(",", ":"))

    def unsealed(self, text: str) -> str | None:
        """Put the secrets back in JSON text. Return None if one of them is not known now."""
        if not self._unsealed.keys() >= set(_SEAL.findall(text)):
            return None
        return _SEAL.sub(lambda found: json.dumps(self._unsealed[found[0]])[1:-1], text)

    def _walk(self, value: Any, text: Callable[[str], str], whole: Callable[[str], str]) -> Any:
        def after(label: object, item: Any) -> Any:
            if self.values.is_labelled(label, item):
                return whole(item)
            return self._walk(item, text, whole)

        if isinstance(value, dict):
            return {
                k if FIELD_NAME.fullmatch(k) else text(k): after(k, x) for k, x in value.items()
            }
        if isinstance(value, list):
            return list(map(after, ["", *value], value))
        return text(value) if isinstance(value, str) else value


def door() -> Door:
    """Return the door for what has been noted, and for this process's variables."""
    values, credentials = _in_variables(tuple(os.environ.items()))
    secret = values.union(_noted.values).difference(_noted.public)
    return _door(secret, credentials.union(_noted.credentials))


def hide(text: str) -> str:
    """Return the text with no secret in it. A JSON document stays one."""
    current = door()
    with suppress(ValueError, RecursionError):
        if text.startswith("{"):
            document = json.loads(text)
            hidden = current.document(document)
            ending = text[len(text.rstrip()) :]
            return text if hidden == document else json.dumps(hidden, indent=2) + ending
    return current.text(text)


_door = lru_cache(maxsize=1)(Door)


@lru_cache(maxsize=1)
def _in_variables(variables: tuple[tuple[str, str], ...]) -> tuple[frozenset[str], frozenset[str]]:
    text = "\n".join(value for _, value in variables)
    values = [*(value for name, value in variables if is_secret_name(name)), *passwords_in(text)]
    return frozenset(values), frozenset(found[0] for found in CREDENTIALS.finditer(text))


def _seal_of(secret: str) -> str:
    return f"<***{digest(secret)[:16]}>"
