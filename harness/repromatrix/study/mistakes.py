"""Word a schema error for the person who made it."""

from collections.abc import Callable, Iterable

from pydantic import ValidationError

from repromatrix.diagnosis.catalogue import Entry
from repromatrix.errors import InputError, did_you_mean, suggest
from repromatrix.frameworks import FRAMEWORKS
from repromatrix.study.axes import CUDA, PYTHON
from repromatrix.study.schema import Bound, Expect, ReproSpec, StudySpec
from repromatrix.study.yaml_text import Place

_WANTED = {
    "dict_type": "must be a mapping of `key: value` lines",
    "model_type": "must be a mapping of `key: value` lines",
    "tuple_type": "must be a list, as in [a, b]",
    "string_type": "must be a single value. Put quotes around one that holds ': ' or brackets",
    "too_short": "is empty. Give it an entry, or remove it",
    "missing": "is missing. Add it",
    "bool_parsing": "must be true or false",
    "int_parsing": "must be a whole number",
}


def first_mistake(error: ValidationError, where: Callable[..., str]) -> InputError:
    # A misspelt key also makes its right spelling go missing; the first is the cause.
    details = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    place = tuple(part for part in details["loc"] if part != "[key]")
    if details["type"] == "extra_forbidden":
        key = str(place[-1])
        return InputError(f"{where(*place)}: unknown key '{key}'. {_fix(key, place[:-1])}")
    problem = _WANTED.get(details["type"]) or details["msg"].removeprefix("Value error, ")
    subject = ".".join(part for part in place if isinstance(part, str)) or "the study"
    return InputError(f"{where(*place)}: {subject}: {problem.removeprefix('Input ')}.")


def _fix(key: str, parent: Place) -> str:
    known = list(_keys_at(parent))
    advice = suggest(key, known)
    if not parent and key in ReproSpec.model_fields:
        return "It belongs to a repro: indent it under the repro's name."
    if not parent and (key in (PYTHON, CUDA, *FRAMEWORKS) or ":" in key):
        return "It is an axis: indent it under `matrix:`."
    if parent[2:] == ("expect",) and not did_you_mean(key, known):
        return f"{advice} Inside braces, put quotes around a message that holds a comma."
    return advice


def _keys_at(parent: Place) -> Iterable[str]:
    if not parent:
        return StudySpec.model_fields
    if parent[0] == "diagnoses":
        return Entry.model_fields
    if len(parent) == 2:
        return ReproSpec.model_fields
    return Expect.model_fields if parent[2] == "expect" else Bound.model_fields
