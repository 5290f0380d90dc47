"""Turn a study file, or the same data given by flags, into a `Study`, or into a helpful error."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from repromatrix.diagnosis.catalogue import Entry
from repromatrix.errors import InputError, did_you_mean, suggest
from repromatrix.frameworks import FRAMEWORKS
from repromatrix.settings import STUDY_NAMES, parse_setting
from repromatrix.study.axes import CUDA, PYTHON, UNSET, axis_identity, kind_of
from repromatrix.study.model import Axis, Combination, Matrix, Study, UserText
from repromatrix.study.project import split_extras
from repromatrix.study.repro import build_repro, find_project
from repromatrix.study.schema import (
    STUDY_FORMAT,
    Axes,
    Bound,
    Expect,
    ReproSpec,
    StudySpec,
    WithCells,
)
from repromatrix.system.textfile import read_text
from repromatrix.system.yaml_text import KeyPath, YamlDocument, parse_yaml

Where = Callable[..., str]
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


def load_study(path: Path, extras: Sequence[str] = ()) -> Study:
    if path.is_dir():
        path = path / "matrix.yaml"
    if not path.exists():
        raise InputError(
            f"{path}: there is no such study. Start one with `repromatrix init`, or name a "
            "script, as in `repromatrix run bug.py --axis jax=0.4.30,0.5.0`."
        )
    document = parse_yaml(read_text(path, max_bytes=1 << 20), str(path))
    if not isinstance(document.data, dict):
        raise InputError(
            f"{path}:1: is not a study, which has the keys `matrix` and `repros`. "
            "`repromatrix init` writes an example."
        )
    if str(document.data.get("format", STUDY_FORMAT)) != str(STUDY_FORMAT):
        raise InputError(
            f"{document.where('format')}: this release reads format {STUDY_FORMAT} only. "
            "Upgrade repromatrix."
        )
    sections: dict[KeyPath, Any] = {(): document.data}
    if isinstance(repros := document.data.get("repros"), dict):
        sections |= {("repros", name): repro for name, repro in repros.items()}
    for place, section in sections.items():
        if isinstance(section, dict):
            _lift_filters(document, section, place)
            _read_nulls_as_unset(section)
    file = path.absolute()
    return build_study(document.data, file.parent.resolve(), document.where, file, extras)


def build_study(
    data: Any, folder: Path, where: Where, file: Path | None = None, extras: Sequence[str] = ()
) -> Study:
    """Check a study's data. `extras` are those that `--extra` adds to each project."""
    try:
        spec = StudySpec.model_validate(data)
    except ValidationError as error:
        raise _first_mistake(error, where) from None
    repros, settings = [], _settings(spec, folder, where)
    for name, repro in spec.repros.items():
        inside: Where = partial(where, "repros", name)
        if repro.project:
            inside = partial(_blaming_extra_flag, inside) if extras else inside
            repro = _with_extras(repro, extras, folder, inside("project"))
        project = find_project(repro.project, folder, settings, inside) if repro.project else None
        matrix = _matrix(repro, inside)
        repros.append(build_repro(name, repro, spec, matrix, folder, project, settings, inside))
    date_rules = {repro.environment.as_of for repro in repros}
    return Study(
        folder=folder,
        matrix=_matrix(spec, where),
        repros=tuple(repros),
        file=file,
        title=spec.title,
        as_of=date_rules.pop() if len(date_rules) == 1 else spec.as_of,
        quick=_axes(spec.quick, partial(where, "quick")),
        quick_on_gpu=_axes(spec.quick_on_gpu, partial(where, "quick_on_gpu")),
        settings=settings,
        diagnoses=spec.diagnoses,
    )


def axis_name(typed: str) -> str:
    """Return an axis's name as cells spell it."""
    return typed.lower() if typed.lower() in (PYTHON, CUDA, *FRAMEWORKS) else typed


def _blaming_extra_flag(where: Where, *keys: str | int) -> str:
    return "--extra" if keys == ("extras",) else where(*keys)


def with_checked_keys(repro: ReproSpec, keys: dict[str, Any], where: Where) -> ReproSpec:
    """Return a repro with some of its keys replaced, and checked again."""
    try:
        return ReproSpec.model_validate(repro.model_dump(exclude_unset=True) | keys)
    except ValidationError as error:
        raise _first_mistake(error, where) from None


def _with_extras(repro: ReproSpec, more: Sequence[str], folder: Path, where: str) -> ReproSpec:
    """Gather under `extras` those of a project such as `.[test]`, and these further ones."""
    # A release is written as a requirement is, with its extras before the pin.
    typed = re.sub(r"^([\w.-]+)(\[[^/]*\])(\s*==[^/]*)$", r"\1\3\2", repro.project or "")
    path, extras = split_extras(typed, folder)
    if path == repro.project and not more:
        return repro
    keys = {"project": path, "extras": tuple(dict.fromkeys((*extras, *repro.extras, *more)))}
    return with_checked_keys(repro, keys, lambda *_: where)


def _lift_filters(document: YamlDocument, section: dict[str, Any], place: KeyPath) -> None:
    """Accept include and exclude inside `matrix`, where GitHub Actions keeps them."""
    matrix = section.get("matrix")
    for key in ("include", "exclude"):
        if not isinstance(matrix, dict) or key not in matrix:
            continue
        old = (*place, "matrix", key)
        if key in section:
            raise InputError(f"{document.where(*old)}: {key} is given twice. Keep one list.")
        section[key] = matrix.pop(key)
        for inner, line in list(document.lines.items()):
            if inner[: len(old)] == old:
                document.lines[(*place, key, *inner[len(old) :])] = line


def _read_nulls_as_unset(section: dict[str, Any]) -> None:
    """Take YAML's null for `unset` on variable and argument axes."""
    filters = (section.get(key) for key in ("include", "exclude"))
    entries = [entry for listed in filters if isinstance(listed, list) for entry in listed]
    for mapping in (*map(section.get, ("matrix", "quick", "quick_on_gpu")), *entries):
        if not isinstance(mapping, dict):
            continue
        for axis, values in mapping.items():
            if kind_of(axis).changes_lock:
                continue
            if isinstance(values, list):
                mapping[axis] = [UNSET if value is None else value for value in values]
            elif values is None:
                mapping[axis] = UNSET


def _matrix(section: WithCells, where: Where) -> Matrix:
    include, exclude = (
        tuple(
            Combination({axis_name(axis): value for axis, value in entry.items()}, where(key, n))
            for n, entry in enumerate(entries)
        )
        for key, entries in (("include", section.include), ("exclude", section.exclude))
    )
    return Matrix(_axes(section.matrix, partial(where, "matrix")), include, exclude)


def _axes(matrix: Axes, where: Where) -> tuple[Axis, ...]:
    axes: dict[str, Axis] = {}
    for name, values in matrix.items():
        if twin := axes.get(axis_identity(name)):
            raise InputError(f"{where(name)}: '{name}' is the axis {twin.name} again. Keep one.")
        texts = map(str.strip, values) if kind_of(name).changes_lock else values
        typed = tuple(UserText(text, where(name, n)) for n, text in enumerate(texts))
        axes[axis_identity(name)] = Axis(axis_name(name), typed, where(name))
    return tuple(axes.values())


def _settings(spec: StudySpec, folder: Path, where: Where) -> dict[str, Any]:
    settings = {}
    for name, text in spec.settings.items():
        place = where("settings", name)
        if name not in STUDY_NAMES:
            raise InputError(f"{place}: unknown setting '{name}'. {suggest(name, STUDY_NAMES)}")
        try:
            settings[name] = parse_setting(name, text, folder)
        except ValueError as error:
            raise InputError(f"{place}: {name}: {error}.") from None
    return settings


def _first_mistake(error: ValidationError, where: Where) -> InputError:
    """Word a schema error for the person who made it."""
    # A misspelt key also makes its right spelling go missing; the first is the cause.
    details = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    place = tuple(part for part in details["loc"] if part != "[key]")
    if details["type"] == "extra_forbidden":
        key = str(place[-1])
        return InputError(f"{where(*place)}: unknown key '{key}'. {_fix(key, place[:-1])}")
    problem = _WANTED.get(details["type"]) or details["msg"].removeprefix("Value error, ")
    # YAML reads `key:` and a no-break space as plain text, which looks just like a mapping.
    if isinstance(details["input"], str) and ":\xa0" in details["input"]:
        problem += ". A no-break space follows a colon, as pasted from a web page. Retype it"
    subject = ".".join(part for part in place if isinstance(part, str)) or "the study"
    return InputError(f"{where(*place)}: {subject}: {problem.removeprefix('Input ')}.")


def _fix(key: str, parent: KeyPath) -> str:
    known = list(_keys_at(parent))
    advice = suggest(key, known)
    if not parent and key in ReproSpec.model_fields:
        return "It belongs to a repro: indent it under the repro's name."
    if not parent and (key in (PYTHON, CUDA, *FRAMEWORKS) or ":" in key):
        return "It is an axis: indent it under `matrix:`."
    if parent[2:] == ("expect",) and not did_you_mean(key, known):
        return f"{advice} Inside braces, put quotes around a message that holds a comma."
    return advice


def _keys_at(parent: KeyPath) -> Iterable[str]:
    if not parent:
        return StudySpec.model_fields
    if parent[0] == "diagnoses":
        return Entry.model_fields
    if len(parent) == 2:
        return ReproSpec.model_fields
    return Expect.model_fields if parent[2] == "expect" else Bound.model_fields
