"""The study that flags select or describe."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement

from repromatrix.errors import InputError
from repromatrix.resolve.environment import EnvironmentSpec, name_of
from repromatrix.resolve.groups import read_groups
from repromatrix.study.axes import CUDA, PYTHON, VARIABLE_KIND, axis_identity
from repromatrix.study.flag_syntax import parse_axis, parse_bound, parse_cell, parse_variable
from repromatrix.study.load import build_study, load_study, with_checked_keys
from repromatrix.study.model import Axis, Combination, Repro, Study, UserText
from repromatrix.study.project import split_extras
from repromatrix.study.repro import all_named, located, with_list_file
from repromatrix.study.schema import ReproSpec, check_range, check_requirement, is_name, parse_as_of

PROGRAMS = (".py", ".ipynb")
DEFAULT_STUDY = Path("matrix.yaml")


@dataclass(frozen=True, kw_only=True)
class Selection:
    """What to run. Each field is a flag, and a keyword of the Python API."""

    target: Path | str | None = None
    """A study, a script or a notebook; by default `matrix.yaml`."""
    command: Sequence[str] = ()
    """A command to run, or a script's arguments."""
    project: Path | str | None = None
    axis: Sequence[str] = ()
    only: Sequence[str] = ()
    repro: Sequence[str] = ()
    quick: bool = False
    python: str | None = None
    cuda: str | None = None
    requires: Sequence[str] = ()
    requirements: Sequence[Path | str] | Path = ()
    extra: Sequence[str] = ()
    group: Sequence[str] = ()
    exclude: Sequence[str] = ()
    """Packages to leave out, and cells such as `python=3.9,jax=0.5.0`."""
    override: Sequence[str] = ()
    build_constraint: Sequence[str] = ()
    bound: Sequence[str] = ()
    env: Sequence[str] = ()
    in_env: Path | str | None = None
    as_of: str | None = None
    source: Sequence[str] = ()
    expect: str | None = None
    timeout: str | float | None = None
    pass_after: str | float | None = None
    repeat: int | None = None
    try_unsupported: bool = False

    @property
    def requirement_files(self) -> Sequence[Path | str]:
        files = self.requirements
        return [files] if isinstance(files, Path | str) else files


def choose_study(selection: Selection) -> Study:
    """Load the study, or make one of a single program, and apply the flags to it."""
    target = Path(selection.target) if selection.target else None
    extras = _names_of(selection.extra, "--extra")
    if (target.suffix in PROGRAMS and not target.is_dir()) if target else selection.command:
        study = _study_of_one(target, selection, extras)
    elif selection.project or selection.command:
        raise InputError(
            "give either a study, or a program to run, as in "
            "`repromatrix run --project . --axis jax=0.4.30,0.5.0 -- python train.py`."
        )
    else:
        study = load_study(target or DEFAULT_STUDY, extras)
    more = _environment_of(selection)
    variables = dict(map(parse_variable, selection.env))
    study = with_axes(study, _axes_of_flags(selection, study, more.requires, variables))
    if selection.extra and not any(repro.project for repro in study.repros):
        raise InputError("--extra: extras are those of a project, so add `--project .`.")
    if selection.group and not any(repro.project for repro in study.repros):
        raise InputError("--group: groups are those of a project, so add `--project .`.")
    repros = tuple(_with_flags(repro, selection, more, variables) for repro in study.repros)
    cells = [x for x in selection.exclude if "=" in x]
    left_out = (Combination(parse_cell(x, "--exclude"), f"--exclude {x}") for x in cells)
    matrix = replace(study.matrix, exclude=(*study.matrix.exclude, *left_out))
    return replace(study, matrix=matrix, repros=repros, as_of=more.as_of or study.as_of)


def with_axes(study: Study, axes: Sequence[Axis]) -> Study:
    """Give every repro these axes, in place of any of the same names."""
    given = {axis_identity(axis.name) for axis in axes}

    def others(old: Sequence[Axis]) -> tuple[Axis, ...]:
        return tuple(axis for axis in old if axis_identity(axis.name) not in given)

    repros = tuple(
        replace(repro, matrix=replace(repro.matrix, axes=others(repro.matrix.axes)))
        for repro in study.repros
    )
    matrix = replace(study.matrix, axes=(*others(study.matrix.axes), *axes))
    return replace(study, matrix=matrix, repros=repros)


def unused_study_notice(study: Study) -> str | None:
    """Say that the folder's study is passed over, if a program was given in its place."""
    if study.file or not DEFAULT_STUDY.is_file():
        return None
    return f"{DEFAULT_STUDY} is not used, since the command line names a program of its own"


def groups_of(selection: Selection, project: Path) -> list[str]:
    """Return the requirements that `--group` adds to a project."""
    return read_groups(project, tuple(_names_of(selection.group, "--group")), "--group")


def _checked(check: Callable[[str], str], texts: Sequence[str], flag: str) -> tuple[str, ...]:
    try:
        return tuple(map(check, texts))
    except ValueError as error:
        raise InputError(f"{flag}: {error}.") from None


def _names_of(texts: Iterable[str], flag: str) -> list[str]:
    names = [name.strip() for text in texts for name in text.split(",")]
    if bad := [name for name in names if not is_name(name)]:
        raise InputError(f"{flag}: {bad[0]!r} is not a name. Give it with no version or brackets.")
    return names


def _axes_of_flags(
    selection: Selection, study: Study, added: Sequence[str], variables: dict[str, str]
) -> list[Axis]:
    axes = [parse_axis(text, "--axis") for text in selection.axis]
    for name, value in ((PYTHON, selection.python), (CUDA, selection.cuda)):
        if value:
            values = (each.text for each in parse_axis(f"{name}={value}", f"--{name}").values)
            axes.append(Axis.of(name, values, f"--{name} {value}"))
    given: dict[str, Axis] = {}
    for axis in axes:
        earlier = given.get(axis_identity(axis.name))
        given[axis_identity(axis.name)] = replace(
            axis, values=(*(earlier.values if earlier else ()), *axis.values)
        )
    # An exact pin of one of the study's axes, or a value for one, narrows that axis to it.
    fixed = {
        axis_identity(each.name): (str(each.specifier).removeprefix("=="), "--with")
        for each in map(Requirement, added)
        if re.fullmatch("==[^,]+", str(each.specifier))
    }
    for name, value in variables.items():
        if VARIABLE_KIND.prefix + name in given:
            raise InputError(f"--env and --axis both set {name}. Keep one of them.")
        fixed[VARIABLE_KIND.prefix + name] = (value, "--env")
    for axis in (axis for matrix in study.matrices for axis in matrix.axes):
        if found := fixed.get(axis_identity(axis.name)):
            given.setdefault(axis_identity(axis.name), Axis.of(axis.name, found[:1], found[1]))
    return list(given.values())


def _study_of_one(script: Path | None, selection: Selection, extras: Sequence[str]) -> Study:
    """Make a study of a script, or else of the selection's command."""
    if len(selection.source) > 1:
        raise InputError("--source: a program has one checkout. Give the flag once.")
    folder, project = Path.cwd(), selection.project
    root = Path(split_extras(project, folder)[0]) if project else folder
    stem = script.stem if script else root.resolve().name
    name = re.sub(r"(?:\[.*\])?[^A-Za-z0-9._-]+", "-", stem)[:60].strip("._-") or "repro"
    repro = {
        "project": str(project) if project else None,
        "source": selection.source[0].partition("=")[0] if selection.source else None,
        "script": str(script) if script else None,
        "args" if script else "command": list(selection.command),
    }
    data = {"repros": {name: repro}}
    return build_study(data, folder, lambda *at: _flag_for(*at[2:3]), extras=extras)


def _flag_for(key: str = "") -> str:
    """Return the flag that stands for a key of a repro."""
    key = "project" if key == "extras" else key
    is_flag = key not in ("", "script", "command", "args")
    return f"--{key.replace('_', '-')}" if is_flag else "the command line"


def _environment_of(selection: Selection) -> EnvironmentSpec:
    """Return what the flags add to each repro's environment. With no `--as-of`, that is empty."""
    requires = _checked(check_requirement, selection.requires, "--with")
    named, unnamed = located(requires, Path.cwd(), lambda _: "--with")
    (as_of,) = _checked(parse_as_of, [selection.as_of], "--as-of") if selection.as_of else [""]
    overrides = _checked(check_requirement, selection.override, "--override")
    return EnvironmentSpec(
        requires=named,
        unnamed=unnamed,
        overrides=all_named(overrides, Path.cwd(), lambda *_: "--override"),
        excludes=tuple(_names_of((x for x in selection.exclude if "=" not in x), "--exclude")),
        build_constraints=_checked(check_range, selection.build_constraint, "--build-constraint"),
        as_of=as_of,
    )


def _with_flags(
    repro: Repro, selection: Selection, more: EnvironmentSpec, variables: dict[str, str]
) -> Repro:
    for file in selection.requirement_files:
        repro = with_list_file(repro, file)
    old, replaced = repro.environment, set(map(name_of, more.overrides))
    grouped = groups_of(selection, repro.project) if repro.project else ()
    environment = replace(
        old,
        requires=(*old.requires, *more.requires, *grouped),
        unnamed=old.unnamed + more.unnamed,
        excludes=old.excludes + more.excludes,
        build_constraints=old.build_constraints + more.build_constraints,
        overrides=(*(x for x in old.overrides if name_of(x) not in replaced), *more.overrides),
        as_of=more.as_of or old.as_of,
        try_unsupported=selection.try_unsupported or old.try_unsupported,
    )
    typed = [UserText(text, "--override") for text in more.overrides]
    typed += [UserText(text, "--with") for text in more.requires]
    spec = _changed_spec(repro.spec, selection, variables)
    return replace(repro, spec=spec, environment=environment, to_verify=(*repro.to_verify, *typed))


def _changed_spec(spec: ReproSpec, selection: Selection, variables: dict[str, str]) -> ReproSpec:
    changes: dict[str, Any] = {
        name: str(value)
        for name in ("timeout", "pass_after", "repeat")
        if (value := getattr(selection, name)) is not None
    }
    if variables:
        changes["env"] = spec.env | variables
        changes["pass_env"] = [name for name in spec.pass_env if name not in variables]
    if selection.bound:
        changes["bounds"] = {name: bound.model_dump() for name, bound in spec.bounds.items()}
        for name, limits in map(parse_bound, selection.bound):
            changes["bounds"][name] = changes["bounds"].get(name, {}) | limits
    if selection.expect:
        kind, _, message = (part.strip() for part in selection.expect.partition(":"))
        key = "signal" if kind.startswith("SIG") else "type"
        is_class = kind.replace(".", "_").isidentifier()
        changes["expect"] = (
            {key: kind, "message": message} if is_class else {"message": selection.expect}
        )
    return (
        with_checked_keys(spec, changes, lambda *place: _flag_for(*place[:1])) if changes else spec
    )
