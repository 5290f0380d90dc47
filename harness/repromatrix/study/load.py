"""From a study file, or the same data given by flags, to a `Study`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from repromatrix.errors import InputError, suggest
from repromatrix.frameworks import FRAMEWORKS
from repromatrix.settings import STUDY_NAMES, parse_setting
from repromatrix.study.axes import CUDA, PYTHON, UNSET, axis_identity, kind_of
from repromatrix.study.mistakes import first_mistake
from repromatrix.study.model import Axis, Combination, Matrix, Study, UserText
from repromatrix.study.repro import build_repro
from repromatrix.study.schema import STUDY_FORMAT, Axes, StudySpec, WithCells
from repromatrix.study.yaml_text import Document, Place, parse_yaml
from repromatrix.system.textfile import read_text

Where = Callable[..., str]


def load_study(path: Path) -> Study:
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
    sections: dict[Place, Any] = {(): document.data}
    if isinstance(repros := document.data.get("repros"), dict):
        sections |= {("repros", name): repro for name, repro in repros.items()}
    for place, section in sections.items():
        if isinstance(section, dict):
            _lift_filters(document, section, place)
            _read_nulls_as_unset(section)
    file = path.absolute()
    return build_study(document.data, file.parent.resolve(), document.where, file)


def build_study(data: Any, folder: Path, where: Where, file: Path | None = None) -> Study:
    try:
        spec = StudySpec.model_validate(data)
    except ValidationError as error:
        raise first_mistake(error, where) from None
    repros = []
    for name, repro in spec.repros.items():
        inside = partial(where, "repros", name)
        repros.append(build_repro(name, repro, spec, _matrix(repro, inside), folder, inside))
    return Study(
        folder=folder,
        matrix=_matrix(spec, where),
        repros=tuple(repros),
        file=file,
        title=spec.title,
        as_of=spec.as_of,
        quick=_axes(spec.quick, partial(where, "quick")),
        settings=_settings(spec, folder, where),
        diagnoses=spec.diagnoses,
    )


def axis_name(typed: str) -> str:
    """Return an axis's name as cells spell it."""
    return typed.lower() if typed.lower() in (PYTHON, CUDA, *FRAMEWORKS) else typed


def _lift_filters(document: Document, section: dict[str, Any], place: Place) -> None:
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
    for mapping in (section.get("matrix"), section.get("quick"), *entries):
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
