"""`repromatrix init`: write a new study. Nothing that exists is overwritten."""

import json
import os
import re
import sys
from importlib.metadata import distribution
from pathlib import Path
from typing import Annotated, Any

import typer
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from packaging.utils import canonicalize_name
from packaging.version import Version

from repromatrix.commands.json_schemas.study import study_schema
from repromatrix.commands.shared.cache import settings_with_cache
from repromatrix.commands.shared.console import JsonFlag, print_json, show_progress
from repromatrix.errors import HostError, InputError
from repromatrix.frameworks import comes_with, default_framework, framework_of
from repromatrix.listener import Listener
from repromatrix.package_lists import PackageList
from repromatrix.package_lists.given import installed_from, read_given
from repromatrix.resolve.environment import EnvironmentSpec, name_of, parse
from repromatrix.resolve.sources import Sources, open_sources
from repromatrix.results import Record
from repromatrix.runner.default_python import instead_of_default
from repromatrix.runner.python_choice import PythonChooser
from repromatrix.secrets.addresses import without_credentials
from repromatrix.settings import Source
from repromatrix.study.axes import CPU
from repromatrix.system.imports import top_level_imports
from repromatrix.system.textfile import write_text

WORKFLOW = ".github/workflows/compatibility.yml"
_PINNED = "reported-requirements.txt"
_CONSTRAINTS = "reported-constraints.txt"


class NewFiles(Record):
    written: list[str]
    """The paths of the files that were written."""


def init(
    folder: Annotated[Path, typer.Argument(metavar="[FOLDER]")] = Path(),
    reported: Annotated[
        Path | None,
        typer.Option(
            "--from",
            metavar="FILE|ENV",
            help="Build it around a package list, - for standard input, or .venv.",
        ),
    ] = None,
    script: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Your program, in place of the example.")
    ] = None,
    package: Annotated[
        str | None, typer.Option(metavar="NAME", help="With --from: the axis. Default: jax.")
    ] = None,
    github: Annotated[bool, typer.Option("--github", help="Add a nightly workflow.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Start a study, with its noxfile and a schema for your editor."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: is a file. Name a folder.")
    if script and not script.is_file():
        raise InputError(f"--script: there is no file {script}. Check the path.")
    has_study = (folder / "matrix.yaml").exists()
    if has_study and (reported or not github):
        raise InputError(
            f"{folder / 'matrix.yaml'} exists already. Edit it, or name another folder."
        )
    framework = default_framework()
    has_program = reported or script or (folder / "repro.py").exists()
    values: dict[str, Any] = {
        "origin": _origin(),
        "interpreter": sys.executable,
        "script": os.path.relpath(script, folder) if script else "repro.py",
        "example": None if has_program else framework.example,
        "python": "3.11",
        "package": framework.name,
        "versions": framework.example.versions if framework.example else ["latest"],
        "cuda": [CPU],
        "pinned": None,
    }
    files: dict[str, str] = {}
    sources = open_sources(settings_with_cache())
    with show_progress() as progress:
        if reported:
            listed = read_given(reported, "--from")
            values |= _around(listed, script, package, sources, progress)
            files |= _requirements_files(listed)
        if not has_study:
            names = ["matrix.yaml", "noxfile.py", *([] if script else ["repro.py"])]
            files |= {name: _render(name, values) for name in names}
            files["matrix.schema.json"] = json.dumps(study_schema(), indent=2) + "\n"
        if github:
            if not re.search(r"https?://", values["origin"] or ""):
                values["origin"] = None
                progress.say(
                    f"this repromatrix came from a local path, so set REPROMATRIX in {WORKFLOW}"
                )
            files[WORKFLOW] = _render("workflow.yml", values)
        written = _write_new(folder, files, progress)
    if as_json:
        print_json(NewFiles(written=written).model_dump())
        return
    for path in written:
        print(f"wrote {path}")
    print("Next: `repromatrix run`, or `nox -s matrix`.")


def _write_new(folder: Path, files: dict[str, str], listener: Listener) -> list[str]:
    written = []
    for path, text in ((folder / name, text) for name, text in files.items()):
        if path.exists():
            listener.say(f"{path} exists, and is left as it is")
            continue
        write_text(path, text)
        if without_credentials(text) != text:
            listener.say(
                f"{path} leaves out the credentials of its addresses; put them in ~/.netrc"
            )
        written.append(str(path))
    return written


def _around(
    listed: PackageList,
    script: Path | None,
    package: str | None,
    sources: Sources,
    listener: Listener,
) -> dict[str, Any]:
    for sentence in listed.notes_if_installed:
        listener.say(sentence)
    name = canonicalize_name(package or default_framework().name)
    reported = listed.pins.get(name)
    if package and not reported:
        raise InputError(
            f"--package: the list pins no {package}. It has: {', '.join(listed.pins)}."
        )
    if not reported:
        listener.say(f"the list pins no {name}; --package NAME makes another package the axis")
    imported = set(map(canonicalize_name, top_level_imports(script))) if script else set()
    # The cuda axis chooses the GPU build, which differs from release to release.
    extras = {name_of(text): _other_than_cuda(text) for text in listed.requirements}
    with_extras = {x: f'"{x}[{",".join(own)}]"' for x, own in extras.items() if own}
    return {
        "pinned": _PINNED,
        "python": listed.python or _choose_python(listed, sources, listener),
        "package": reported and name,
        "reported": reported,
        "versions": _neighbours(name, Version(reported), sources) if reported else [],
        "cuda": [CPU, *([listed.cuda] if listed.cuda else [])],
        "requires": sorted(
            with_extras.get(x, x)
            for x in imported & listed.pins.keys() | with_extras.keys() & {name}
            if not comes_with(x, name) or x in with_extras
        ),
    }


def _choose_python(listed: PackageList, sources: Sources, listener: Listener) -> str:
    spec = EnvironmentSpec(
        listed.requirements, listed.constraints, requires_python=listed.requires_python
    )
    python, why = PythonChooser(sources).choose(spec)
    choice = instead_of_default(python, why) if why else f"the study has {python}; check that"
    listener.say(f"the list names no Python, so {choice}")
    return python


def _requirements_files(listed: PackageList) -> dict[str, str]:
    lines = [f"--extra-index-url {url}" for url in listed.indexes]
    lines += [f"--find-links {url}" for url in listed.find_links]
    if listed.constraints:
        lines.append(f"-c {_CONSTRAINTS}")
    files = {_PINNED: "".join(f"{x}\n" for x in (*lines, *listed.requirements, *listed.direct))}
    if listed.constraints:
        files[_CONSTRAINTS] = "".join(f"{line}\n" for line in listed.constraints)
    return files


def _other_than_cuda(requirement: str) -> list[str]:
    framework = framework_of(name_of(requirement))
    extras = sorted(parse(requirement).extras)
    return [extra for extra in extras if not (framework and framework.is_cuda_extra(extra))]


def _neighbours(name: str, reported: Version, sources: Sources) -> list[str]:
    try:
        releases = sources.index.releases(name) if sources.settings.allows(Source.INDEX) else {}
    except HostError:
        releases = {}
    ordinary = [version for version, release in releases.items() if release.ordinary]
    before = [version for version in ordinary if version < reported][-2:]
    after = [version for version in ordinary if version > reported][:2]
    return [str(version) for version in (*before, reported, *after)]


def _origin() -> str | None:
    """Return a requirement for this same repromatrix, whose bare name might be a stranger's."""
    address = installed_from(distribution("repromatrix"))
    return address and f"repromatrix @ {address}"


def _render(name: str, values: dict[str, Any]) -> str:
    # Other brackets than Jinja's own, since YAML and GitHub's expressions use those.
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("init_templates")),
        variable_start_string="<<",
        variable_end_string=">>",
        block_start_string="<%",
        block_end_string="%>",
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters["tojson"] = lambda text: json.dumps(text, ensure_ascii=False)
    return templates.get_template(f"{name}.j2").render(values)
