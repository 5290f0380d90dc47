"""Load what libraries add to Python's tracebacks, from entries/traceback_quirks.yaml."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import yaml


@dataclass(frozen=True)
class TracebackQuirks:
    """Holds the quirks of all libraries together. The data file explains each field."""

    wrappers: tuple[str, ...] = ()
    notices: tuple[str, ...] = ()
    after_message: tuple[str, ...] = ()
    survived: tuple[str, ...] = ()


@cache
def traceback_quirks() -> TracebackQuirks:
    source = files("repromatrix.diagnosis") / "entries" / "traceback_quirks.yaml"
    merged: dict[str, tuple[str, ...]] = {}
    for library in yaml.safe_load(source.read_bytes()).values():
        for field, texts in library.items():
            merged[field] = (*merged.get(field, ()), *texts)
    return TracebackQuirks(**merged)
