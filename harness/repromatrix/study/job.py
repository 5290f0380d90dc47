"""A job is one repro in one cell. Its program is the repro's, with the cell's settings applied."""

import hashlib
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from packaging.utils import canonicalize_name

from repromatrix.errors import InputError
from repromatrix.resolve.environment import EnvironmentSpec
from repromatrix.secrets.door import note_arguments, note_public, note_secrets
from repromatrix.secrets.names import could_be_a_setting, is_secret_name
from repromatrix.study.axes import ARGUMENT_KIND, UNSET, VARIABLE_KIND, argument_words, kind_of
from repromatrix.study.cells import Cell
from repromatrix.study.model import Mount, Repro

STDOUT, STDERR, USES = "<attempt>/kept/stdout", "<attempt>/kept/stderr", "<attempt>/kept/uses"
"""Among a job's `outputs`, these bring back each stream apart, and what `guest/uses.py` noted."""
RECORD = "<attempt>/kept/record"
"""This brings back what a job's `recorder` wrote."""


@dataclass(frozen=True)
class Program:
    """How an attempt is started, and the limits that it runs under."""

    command: tuple[str, ...]
    args: tuple[str, ...]
    variables: Mapping[str, str]
    passed: Mapping[str, str]
    """The host's variables that `pass_env` names."""
    unset: frozenset[str]
    mounts: tuple[Mount, ...]
    network: bool
    memory: int | None
    time_limit: float
    pass_after: float | str | None
    devices: int
    wants_gpu: bool
    keeps_streams: bool = False
    """Whether its two streams are kept apart, at the cost of their exact order in the log."""
    recorder: Mapping[str, bytes] = field(default_factory=dict)
    is_confined: bool = False


class Overlay(Mapping[str, bytes]):
    """The contents of edited or new files, by their paths from the program's working folder."""

    def __init__(self, files: Mapping[str, bytes] | None = None) -> None:
        self._files = dict(files or {})
        self.digests = {name: hashlib.sha256(x).hexdigest() for name, x in self._files.items()}

    def __getitem__(self, name: str) -> bytes:
        return self._files[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._files)

    def __len__(self) -> int:
        return len(self._files)

    def __hash__(self) -> int:
        return hash(frozenset(self.digests.items()))

    def __repr__(self) -> str:
        # A search tells its trials apart by their jobs' text.
        return f"Overlay({sorted(self.digests.items())})"

    def by_real_path(self, folder: Path) -> dict[str, bytes]:
        """Place the files in a folder. As in an editor, a link stands for what it leads to."""
        return {os.path.realpath(folder / name): data for name, data in self.items()}


@dataclass(frozen=True)
class Job:
    repro: Repro
    cell: Cell
    environment: EnvironmentSpec
    """The repro's own, unless a search has varied it."""
    latest: frozenset[str] = frozenset()
    """The axes whose value was asked for as `latest`."""
    lowest: frozenset[str] = frozenset()
    """The axes whose value was asked for as `lowest`."""
    notes: tuple[str, ...] = ()
    """Why `latest` or `lowest` is not the release that one would expect."""
    overlay: Overlay = field(default_factory=Overlay)
    """What attempts and the project's build see in place of the user's files."""
    outputs: tuple[str, ...] = ()
    """Patterns, from the working folder, of the files that come back if an attempt writes them."""
    recorder: Overlay = field(default_factory=Overlay)
    """The files of a watcher that starts with the program, and writes `RECORD`.

    `diverge` gives those of `guest/recorder/`, and `reduce` gives `guest/survey.py`.
    """
    is_confined: bool = False
    """Whether the program is kept from the network, other processes and all files but its copy."""

    def __post_init__(self) -> None:
        # Here, since nothing is run or shown but through a job, whichever command made it.
        spec = self.repro.spec
        variables = [*spec.env.items()]
        words = [*spec.command, *spec.args]
        for axis, value in self.cell.settings.items():
            if kind_of(axis) is VARIABLE_KIND:
                variables.append((axis.removeprefix(VARIABLE_KIND.prefix), value))
            else:
                words += argument_words(axis, value)
        passed = (os.environ[name] for name in spec.pass_env if name in os.environ)
        note_secrets(value for name, value in variables if is_secret_name(name))
        note_secrets(value for value in passed if not could_be_a_setting(value))
        note_arguments([*words, *(value for _, value in variables)])
        note_public([self.repro.name, *self.cell.packages, *self.cell.candidates])

    @property
    def label(self) -> str:
        return f"{self.repro.name} {self.cell}"

    @property
    def candidates(self) -> dict[str, str]:
        """The address of each of the cell's candidates, by canonical name."""
        labels = {canonicalize_name(axis): x for axis, x in self.cell.candidates.items()}
        return {name: self.repro.candidates[name, label] for name, label in labels.items()}

    def at(self, cell: Cell, environment: EnvironmentSpec | None = None) -> "Job":
        """Return a job of the same repro in another cell, and perhaps another environment."""
        # What `latest` and `lowest` stood for holds only in the cell that they were settled in.
        moved = replace(self, cell=cell, latest=frozenset(), lowest=frozenset(), notes=())
        return replace(moved, environment=environment) if environment else moved

    def program(self) -> Program:
        spec = self.repro.spec
        command, args, by_axis = spec.command, spec.args, {}
        for axis, value in self.cell.settings.items():
            is_short = re.fullmatch(f"{ARGUMENT_KIND.prefix}-.", axis)
            if kind_of(axis) is VARIABLE_KIND:
                by_axis[axis.removeprefix(VARIABLE_KIND.prefix)] = value
            elif (changed := _replace_argument(args, axis, value)) is not None:
                args = changed
            # In a command, a one-letter option may be the interpreter's, as in `python -m`.
            elif not is_short and (changed := _replace_argument(command, axis, value)):
                command = changed
            else:
                args = (*args, *argument_words(axis, value))
        unset = frozenset(name for name, value in by_axis.items() if value == UNSET)
        return Program(
            command=command,
            args=args,
            variables={k: x for k, x in (spec.env | by_axis).items() if k not in unset},
            passed={
                k: os.environ[k] for k in spec.pass_env if k in os.environ and k not in by_axis
            },
            unset=unset,
            mounts=self.repro.mounts,
            network=spec.network,
            memory=spec.memory,
            time_limit=spec.time_limit,
            pass_after=spec.pass_after,
            devices=spec.devices,
            wants_gpu=self.cell.wants_gpu,
            keeps_streams=STDOUT in self.outputs,
            recorder=self.recorder,
            is_confined=self.is_confined,
        )


def _replace_argument(words: Sequence[str], axis: str, value: str) -> tuple[str, ...] | None:
    """Give an argument that is already among the words its new value; return None if it is not."""
    name, new = axis.removeprefix(ARGUMENT_KIND.prefix), argument_words(axis, value)
    for at, word in enumerate(words):
        end = at + 1
        if word == name and name.startswith("-"):
            has_next = end < len(words) and not re.match(r"-\D", words[end])
            if has_next and value == UNSET:
                raise InputError(
                    f"{axis} cannot be unset, since '{words[end]}' after it may or may not be its "
                    f"value. Remove {name} from the repro's own arguments."
                )
            if has_next and value:
                end += 1
                new = new if value.startswith("-") else [name, value]
        elif not word.startswith(f"{name}="):
            continue
        rest = _replace_argument(words[end:], axis, value)
        return (*words[:at], *new, *(words[end:] if rest is None else rest))
    return None
