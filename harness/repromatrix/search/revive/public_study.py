"""Take the secrets out of a study that is to be committed, and refer to them by `pass_env`."""

import os
import re
import shlex
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from repromatrix.report.redact import map_strings
from repromatrix.secrets.addresses import CREDENTIALS, without_credentials
from repromatrix.secrets.door import hide
from repromatrix.secrets.names import is_secret_name, secret_arguments
from repromatrix.secrets.shell import shell_word
from repromatrix.study.job import Job
from repromatrix.study.written import study_of

_ADDRESS_KEYS = ("requires", "overrides", "indexes", "find_links")
_LABEL = re.compile(r"""(?<![\w.-])([\w.-]+)[=: "']+(?:Bearer |Basic )?$""")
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


def without_secrets(job: Job) -> PublicStudy:
    """Return the study of one job with no secret in its variables, arguments or addresses."""
    program, document = job.program(), study_of(job)
    keys = document["repros"][job.repro.name]
    script = keys.get("script")
    starter = ["ipython" if script.endswith(".ipynb") else "python", script] if script else []
    words = [*starter, *program.command, *program.args]
    secrets = {
        name: value
        for name, value in program.variables.items()
        if _is_secret(name, value) or (hide(value) != value and not _SETTING.fullmatch(value))
    }
    variables = {name: x for name, x in program.variables.items() if name not in secrets}
    line = _as_shell_line(words, secrets, variables)
    matrix = document["matrix"]
    if secrets:
        # An axis of one value is only another way to give a variable or an argument.
        matrix = {axis: x for axis, x in matrix.items() if axis not in job.cell.settings}
        keys |= {"env": variables, "pass_env": list(secrets)}
        keys |= {"command": list(program.command), "args": list(program.args)}
    if line != shlex.join(words):
        keys |= {"script": None, "command": ["sh", "-c", f"exec {line}"], "args": None}
        if starter[:1] == ["ipython"]:
            keys["requires"] = list(
                dict.fromkeys([*keys.get("requires", ()), "ipython", "nbformat"])
            )
    addresses = {key: keys[key] for key in _ADDRESS_KEYS if key in keys}
    public = {key: map_strings(texts, without_credentials) for key, texts in addresses.items()}
    repro = {key: value for key, value in (keys | public).items() if value}
    return PublicStudy(
        {**document, "matrix": matrix, "repros": {job.repro.name: repro}},
        secrets,
        " ".join([*(f"{name}={shlex.quote(x)}" for name, x in variables.items()), line]),
        public != addresses,
    )


def _as_shell_line(words: Sequence[str], secrets: dict[str, str], taken: Container[str]) -> str:
    """Spell a command for a shell, and add a variable to `secrets` for each secret in it."""
    known = {x: name for name, x in (os.environ | secrets).items() if _is_secret(name, x)}
    given = {x for x in secret_arguments(words) if not _SETTING.fullmatch(x)}

    def spans(before: str, word: str) -> Iterator[tuple[int, int, str]]:
        for found in CREDENTIALS.finditer(word):
            yield *found.span(found.lastindex or 0), "URL_CREDENTIALS"
        for value in given | known.keys():
            for found in re.finditer(re.escape(value), word):
                label = _LABEL.search(f"{before} {word[: found.start()]}")
                if (label and value in given) or len(value) >= _LONG_ENOUGH_TO_TELL:
                    yield *found.span(), known.get(value) or _as_variable(label[1] if label else "")

    def spelt(before: str, word: str) -> str:
        parts, names, done = [], [], 0
        for start, end, name in sorted(spans(before, word), key=lambda x: (x[0], -x[1], x[2])):
            if start >= done:
                while name in taken or secrets.setdefault(name, word[start:end]) != word[start:end]:
                    name = f"OTHER_{name}"
                parts.append(word[done:start])
                names.append(name)
                done = end
        return shell_word([*parts, word[done:]], names)

    return " ".join(map(spelt, ["", *words], words))


def _as_variable(label: str) -> str:
    name = re.sub(r"\W", "_", label, flags=re.ASCII).upper().lstrip("_0123456789")
    return name if is_secret_name(name) else "SECRET"


def _is_secret(variable: str, value: str) -> bool:
    return is_secret_name(variable) and not _SETTING.fullmatch(value)
