"""Take the secrets out of a study that is to be committed, and refer to them by `pass_env`."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from repromatrix.report.redact import Redactor, is_secret_name, map_strings
from repromatrix.study.job import Job

_ADDRESS_KEYS = ("requires", "overrides", "indexes", "find_links")
# `name=value`, a header's `Name: value`, and `--name value` inside a shell's line.
_LABELLED = (
    re.compile(r"([\w.-]+)=(?=\"([^\"]+)\"|'([^']+)'|([^\s&\"']+))"),
    re.compile(r"([\w-]+)[\"']?:(?: |(?=[\"']))(?=\"([^\"]+)\"|'([^']+)'|([^\n\"']+))"),
    re.compile(r"(?<!\S)(--?[\w-]+) +(?=\"([^\"]+)\"|'([^']+)'|([^\s\"'-]\S*))"),
)
_IN_ADDRESS = re.compile(r"://(?!git@)([^/\s]+)@|[?&][\w-]*(?i:sig|signature)=([^&\s#]+)")
_SETTING = re.compile(r"(?i)\d{0,3}|true|false|yes|no|none|\$\{?\w+\}?")
_LONG_ENOUGH_TO_TELL = 6


@dataclass(frozen=True)
class PublicStudy:
    document: dict[str, Any]
    secrets: Mapping[str, str]
    """The value of each variable that it now takes from the user's shell."""
    shell_line: str
    """The program with its variables, as a line for a shell in which those are set."""
    lost_credentials: bool
    """Whether the address of a package or an index had some."""


def without_secrets(document: Mapping[str, Any], job: Job, redactor: Redactor) -> PublicStudy:
    """Return the study of one job with no secret in its variables, arguments or addresses."""
    program, keys = job.program(), dict(document["repros"][job.repro.name])
    script = keys.get("script")
    starter = ["ipython" if script.endswith(".ipynb") else "python", script] if script else []
    words = [*starter, *program.command, *program.args]
    secrets = {
        name: value
        for name, value in program.variables.items()
        if _is_secret(name, value) or redactor.argument(value) != value
    }
    variables = {name: x for name, x in program.variables.items() if name not in secrets}
    in_words = _Arguments(secrets, variables, redactor)
    line = in_words.as_shell_line(words)
    matrix = document["matrix"]
    if secrets:
        # An axis of one value is only another way to give a variable or an argument.
        matrix = {axis: x for axis, x in matrix.items() if axis not in job.cell.settings}
        keys |= {"env": variables, "pass_env": list(secrets)}
        keys |= {"command": list(program.command), "args": list(program.args)}
    if line != shlex.join(words):
        keys |= {"script": None, "command": ["sh", "-c", f"exec {line}"], "args": None}
    addresses = {key: keys[key] for key in _ADDRESS_KEYS if key in keys}
    public = {key: map_strings(texts, redactor.argument) for key, texts in addresses.items()}
    repro = {key: value for key, value in (keys | public).items() if value}
    return PublicStudy(
        {**document, "matrix": matrix, "repros": {job.repro.name: repro}},
        secrets,
        " ".join([*(f"{name}={shlex.quote(x)}" for name, x in variables.items()), line]),
        public != addresses,
    )


class _Arguments:
    """Spells a command for a shell, and adds a variable to `secrets` for each secret in it."""

    def __init__(
        self, secrets: dict[str, str], variables: Mapping[str, str], redactor: Redactor
    ) -> None:
        self._secrets = secrets
        self._variables = variables
        self._redactor = redactor
        self._known = {k: x for k, x in os.environ.items() if is_secret_name(k)} | secrets

    def as_shell_line(self, words: Sequence[str]) -> str:
        return " ".join(map(self._spelt, ["", *words], words))

    def _spelt(self, before: str, word: str) -> str:
        spelt, done = "", 0
        for start, end, label in sorted(self._spans(before, word), key=lambda x: (x[0], -x[1])):
            if start >= done:
                spelt += self._quoted(word[done:start]) + self._reference(label, word[start:end])
                done = end
        return spelt + self._quoted(word[done:]) or "''"

    def _quoted(self, text: str) -> str:
        if self._redactor.argument(text) != text:
            return self._reference("SECRET", text)
        return shlex.quote(text) if text else ""

    def _spans(self, before: str, word: str) -> Iterator[tuple[int, int, str]]:
        """Yield where each secret starts and ends in a word, with a name for it."""
        if re.fullmatch(r"--?[\w.-]+", before) and word[:1] != "-" and _is_secret(before, word):
            yield 0, len(word), before
        for found in (found for pattern in _LABELLED for found in pattern.finditer(word)):
            value = found.lastindex or 0
            start, end = found.span(value)
            # The value of an option of its own runs to the end of the word, spaces and all.
            end = len(word) if start == len(found[1]) + 1 and word[0] == "-" else end
            if _is_secret(found[1], word[start:end]):
                yield start, end, found[1]
        for found in _IN_ADDRESS.finditer(word):
            yield *found.span(found.lastindex or 0), "URL_CREDENTIALS"
        for name, secret in self._known.items():
            if len(secret) >= _LONG_ENOUGH_TO_TELL and not _SETTING.fullmatch(secret):
                yield from ((*x.span(), name) for x in re.finditer(re.escape(secret), word))

    def _reference(self, label: str, value: str) -> str:
        known = (*self._secrets.items(), *self._known.items())
        name = next((name for name, secret in known if secret == value), _as_variable(label))
        while self._secrets.get(name, value) != value or name in self._variables:
            name = f"OTHER_{name}"
        self._secrets[name] = value
        return f'"${{{name}:?}}"'


def _as_variable(label: str) -> str:
    return re.sub(r"\W", "_", label, flags=re.ASCII).upper().lstrip("_0123456789")


def _is_secret(label: str, value: str) -> bool:
    return is_secret_name(_as_variable(label)) and not _SETTING.fullmatch(value)
