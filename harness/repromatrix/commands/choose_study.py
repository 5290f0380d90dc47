"""The study that a selection names, and the commands that would select one cell of it again."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from repromatrix.commands.options import Selection
from repromatrix.errors import InputError
from repromatrix.plan.select import REPRO
from repromatrix.study.cells import CUDA, PYTHON, Cell
from repromatrix.study.flags import parse_axis, study_of_one, where_in_flags, with_flags
from repromatrix.study.load import load_study
from repromatrix.study.mistakes import first_mistake
from repromatrix.study.model import Axis, Repro, Study, Typed
from repromatrix.study.schema import ReproSpec

_PROGRAMS = (".py", ".ipynb")


def choose_study(selection: Selection) -> Study:
    target = Path(selection.target) if selection.target else None
    project = Path(selection.project) if selection.project else None
    if target and target.suffix in _PROGRAMS:
        study = study_of_one(target, selection.command, project, _sole_source(selection))
    elif target is None and selection.command:
        study = study_of_one(None, selection.command, project, _sole_source(selection))
    elif project or selection.command:
        raise InputError(
            "give either a study, or a program to run, as in "
            "`repromatrix run --project . --axis jax=0.4.30,0.5.0 -- python train.py`."
        )
    else:
        study = load_study(target or Path("matrix.yaml"))
    axes = [parse_axis(text, "--axis") for text in selection.axis]
    for name, value in ((PYTHON, selection.python), (CUDA, selection.cuda)):
        if value:
            values = parse_axis(f"{name}={value}", "").values
            where = f"--{name} {value}"
            axes.append(Axis(name, tuple(Typed(each.text, where) for each in values), where))
    study = with_flags(study, axes, selection.requires, selection.as_of)
    return replace(study, repros=tuple(_adjusted(repro, selection) for repro in study.repros))


def filters_of(selection: Selection, study: Study) -> list[Axis]:
    if selection.quick and not study.quick:
        raise InputError("--quick: the study has no `quick:` section. Add one, or use --only.")
    filters = [parse_axis(text, "--only") for text in selection.only]
    if names := [name.strip() for listed in selection.repro for name in listed.split(",")]:
        filters.append(Axis(REPRO, tuple(Typed(name, "--repro") for name in names), "--repro"))
    narrowed = {axis.name for axis in filters}
    return filters + [axis for axis in study.quick if selection.quick and axis.name not in narrowed]


def rerun_command(selection: Selection, study: Study, repro: Repro, cell: Cell) -> list[str]:
    words = ["repromatrix", "run"]
    if selection.target:
        words.append(os.path.relpath(selection.target))
    if study.file:
        words += ["--repro", repro.name]
    by_flag = {axis.name for axis in study.grid.axes if axis.where.startswith("--")}
    for axis, value in cell.items():
        words += ["--only" if study.file and axis not in by_flag else "--axis", f"{axis}={value}"]
    for text in selection.requires:
        words += ["--with", text]
    for name in ("as_of", "expect", "timeout", "pass_after", "repeat"):
        if value := getattr(selection, name):
            words += [f"--{name.replace('_', '-')}", str(value)]
    if selection.project:
        words += ["--project", os.path.relpath(selection.project)]
    if repro.spec.source:
        words += ["--source", f"{repro.spec.source}=PATH_OR_GIT_URL"]
    words += ["--try-unsupported"] * selection.try_unsupported
    return [*words, "--", *selection.command] if selection.command else words


def _sole_source(selection: Selection) -> dict[str, Any]:
    """With no study to name it, `--source` is simply this program's."""
    if len(selection.source) > 1:
        raise InputError("--source: a program has one checkout. Give the flag once.")
    return {"source": selection.source[0].partition("=")[0]} if selection.source else {}


def _adjusted(repro: Repro, selection: Selection) -> Repro:
    changes: dict[str, Any] = {
        name: str(value)
        for name in ("timeout", "pass_after", "repeat", "try_unsupported")
        if (value := getattr(selection, name)) is not None and value is not False
    }
    if selection.expect:
        kind, _, message = (part.strip() for part in selection.expect.partition(":"))
        key = "signal" if kind.startswith("SIG") else "type"
        is_class = kind.replace(".", "_").isidentifier()
        changes["expect"] = (
            {key: kind, "message": message} if is_class else {"message": selection.expect}
        )
    if not changes:
        return repro
    try:
        kept = repro.spec.model_dump(exclude_unset=True)
        return replace(repro, spec=ReproSpec.model_validate(kept | changes))
    except ValidationError as error:
        raise first_mistake(error, lambda *place: where_in_flags(*place[:1])) from None
