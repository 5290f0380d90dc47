"""Where a move to newer releases is headed: today's, or what `--to` names."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from difflib import get_close_matches

from packaging.utils import canonicalize_name
from packaging.version import Version

from repromatrix.errors import InputError
from repromatrix.resolve.sources import Sources
from repromatrix.study.axes import LATEST, PYTHON, as_version
from repromatrix.study.model import UserText
from repromatrix.study.schema import is_name
from repromatrix.study.versions import axis_values, known_releases
from repromatrix.system.days import today

_FORMS = "Write NAME=VERSION, such as jax=0.6, jax=latest or python=3.12, or a date: 2025-07-31."


@dataclass(frozen=True)
class Goal:
    """With no arguments, the newest of all that the user's flags have not fixed."""

    packages: Mapping[str, str] = field(default_factory=dict)
    """A version, the start of one, or `latest`."""
    python: str | None = None
    day: date | None = None
    frees_given: bool = False
    """Whether the versions, the Python and the date that the user gave describe only the start."""

    @classmethod
    def of_flags(cls, to: Sequence[str]) -> "Goal":
        named: dict[str, str] = {}
        for text in map(str.strip, to):
            name, value = _read(text)
            if named.setdefault(name, value) != value:
                raise InputError(
                    f"--to gives {name or 'the date'} as both {named[name]} and {value}. Keep one."
                )
        day, python = named.pop("", None), named.pop(PYTHON, None)
        return cls(
            named,
            None if python == LATEST else python,
            date.fromisoformat(day) if day else None,
            frees_given=True,
        )

    def check(self, sources: Sources, known: Collection[str] = ()) -> None:
        """Refuse what was never released. This needs no start, so it can be done first."""
        for name in sorted(self.packages.keys() - set(known)):
            if (meant := get_close_matches(name, known, 1)) and not sources.index.releases(name):
                raise InputError(f"--to: is {name} a slip for {meant[0]}? Check the name.")
        self.versions(sources)
        if self.python:
            axis_values(PYTHON, UserText(self.python, "--to"), sources)

    def versions(self, sources: Sources) -> dict[str, Version]:
        """Return the release that each named package is to have."""
        return {name: self._version(name, text, sources) for name, text in self.packages.items()}

    def _version(self, name: str, text: str, sources: Sources) -> Version:
        listed = every = [x for x in known_releases(name, "--to", sources).values() if x.ordinary]
        if typed := as_version(text):
            is_prefix = typed.base_version == str(typed)
            size = len(typed.release)
            listed = [x for x in every if is_prefix and x.version.release[:size] == typed.release]
        dated = [x for x in listed if not (self.day and x.date and x.date.date() > self.day)]
        if found := dated or listed:
            return found[-1].version
        try:
            return Version(axis_values(name, UserText(text, "--to"), sources)[-1])
        except InputError:
            series = {f"{x.version.major}.{x.version.minor}" for x in every}
            if text.count(".") != 1 or not (meant := get_close_matches(text, series, 1, 0.8)):
                raise
            raise InputError(
                f"--to: {name} {text} was never released. Did you mean {meant[0]}? "
                f"The newest is {every[-1].version}."
            ) from None


def _read(text: str) -> tuple[str, str]:
    """Return the name and the value that one flag gives. A date has no name."""
    if re.fullmatch(r"\d{4}-[\d-]+", text):
        try:
            day = date.fromisoformat(text)
        except ValueError:
            raise InputError(f"--to: {text!r} is not a date such as 2025-07-31.") from None
        if day > today():
            raise InputError(f"--to: {day} is in the future. Leave it out for today's releases.")
        return "", str(day)
    name, _, value = (x.strip() for x in text.replace("==", "=", 1).partition("="))
    value = value.lower().removesuffix(".*")
    if not (is_name(name) and (value == LATEST or as_version(value))):
        raise InputError(f"--to: {text!r} names no release. {_FORMS}")
    return canonicalize_name(name), value
