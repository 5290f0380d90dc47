"""Render from the templates the folder that Docker or Apptainer builds a job's image from."""

import shlex
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from repromatrix.backends.conda_layer import conda_layer
from repromatrix.backends.layers import Layer, locked_layers, unlocked_layers
from repromatrix.backends.protocol import DEFINITION, DOCKERFILE, BaseSystem
from repromatrix.errors import InputError, UnavailableError
from repromatrix.frameworks import FRAMEWORKS
from repromatrix.inputs.snapshot import Snapshot
from repromatrix.resolve.conda import channel_url
from repromatrix.resolve.git_versions import GIT
from repromatrix.resolve.lock import BUILT_UNDATED, PROJECT, Lock, LockRequest, only_binary
from repromatrix.resolve.sources import Sources
from repromatrix.settings import is_image_file

if TYPE_CHECKING:
    from jinja2 import Environment

PREFIX = "/opt/venv"
CONDA_PREFIX = "/opt/conda"
_COMPILED = (".c", ".cc", ".cpp", ".pyx")


@dataclass(frozen=True)
class BuildContext:
    files: Mapping[str, str]
    project: Snapshot | None = None

    @property
    def recipe(self) -> str:
        return DOCKERFILE if DOCKERFILE in self.files else DEFINITION

    def write(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in self.files.items():
            (folder / name).write_text(text, "utf-8")
            (folder / name).chmod(0o644)  # the mode is part of a layer's cache key
        if self.project:
            shutil.copytree(
                self.project.path, folder / "project", symlinks=True, dirs_exist_ok=True
            )


def render_context(
    base: BaseSystem,
    packages: Lock | LockRequest,
    project: Snapshot | None,
    sources: Sources,
    recipe: str = DOCKERFILE,
    *,
    for_key: bool = False,
    for_others: bool = False,
) -> BuildContext:
    """Render a build folder. Given a request and no lock, the image resolves when it is built.

    `for_key` leaves out the files and steps that depend on what this host can reach.
    `for_others` leaves out this host's certificates.
    """
    settings, lock = sources.settings, packages if isinstance(packages, Lock) else None
    shared, own = _layers(packages, project, private=not for_key)
    files = {name: text for layer in (*shared, *own) for name, text in layer.files.items()}
    ca_bundle = None if for_others else settings.ca_bundle
    if ca_bundle and not for_key:
        files["ca-bundle.crt"] = ca_bundle.read_text("utf-8", errors="replace")
    builds, apt = _compiles(packages, project), set(base.apt)
    if builds:
        apt.add("build-essential")
    elif project and (project.path / GIT).exists():
        apt.add("git")
    conda = conda_layer(base, packages, sources, for_key=for_key)
    is_file = is_image_file(base.image)
    is_docker = recipe == DOCKERFILE and not is_file
    # Where Apptainer can only mount a folder, everything must lie in that one.
    conda_prefix = CONDA_PREFIX if is_docker else f"{PREFIX}/conda"
    render = partial(
        _render,
        settings.templates,
        python=base.python,
        cuda=base.cuda,
        cuda_libraries=base.cuda_libraries,
        base_image=base.image,
        uv_image=settings.uv_image,
        prefix=PREFIX,
        ca_bundle=bool(ca_bundle),
        optional_ca_bundle=bool(for_others and settings.ca_bundle),
        locked=lock is not None,
        conda=conda and conda.supplies,
        conda_prefix=conda_prefix,
        shared_layers=shared,
        apt=sorted(apt),
        builds=builds,
        own_layers=own,
        built_undated=f"{PREFIX}/{BUILT_UNDATED}",
        project_built=[PROJECT] if lock and PROJECT in lock.build_tools else [],
        project_tries=project
        and (lock.project_flags() if lock else [only_binary(packages.wheels_only)]),
    )
    if is_docker:
        steps = render("cuda.Dockerfile.j2" if base.wants_gpu else "cpu.Dockerfile.j2")
    else:
        steps = files["install.sh"] = render("install.sh.j2", asked_of_apt=base.apt)
    if conda and "conda.txt" in steps:
        files["conda.txt"] = "".join(f"{each.path}#{each.sha256}\n" for each in conda.packages)
        if conda.installer:  # only this script names a host, and no report quotes it
            files["conda.sh"] = render(
                "conda.sh.j2", prefix=conda_prefix, channel=channel_url(), installer=conda.installer
            )
    elif conda and conda.supplies == "packages":
        raise UnavailableError(
            f"it has packages from conda-forge, and the templates in {settings.templates} do not "
            "install conda.txt; extend the built-in ones, or use --backend venv"
        )
    if is_docker:
        return BuildContext({DOCKERFILE: steps, **files}, project)
    definition = render(
        f"{DEFINITION}.j2",
        wants_gpu=base.wants_gpu,
        bootstrap="localimage" if is_file else "docker",
        build_files=[*files, "site.sh", "local", "project"],
    )
    return BuildContext({DEFINITION: definition, **files}, project)


def _layers(
    packages: Lock | LockRequest, project: Snapshot | None, *, private: bool
) -> tuple[list[Layer], list[Layer]]:
    if isinstance(packages, LockRequest):
        if packages.reads_this_machine or any(place.packages for place in packages.extra_indexes):
            raise UnavailableError(
                "it needs a lock, since it has local packages or a further index"
            )
        return [], unlocked_layers(packages)
    shared, own = locked_layers(packages, private=private)
    if project and (tools := packages.build_files([PROJECT])):
        own.append(Layer("The versions of the tools that build the project", tools, []))
    return shared, own


def _compiles(packages: Lock | LockRequest, project: Snapshot | None) -> bool:
    """Tell whether the image needs a compiler."""
    if project and any(name.endswith(_COMPILED) for name in project.files):
        return True
    if isinstance(packages, LockRequest):
        return any(" @ git+" in text for text in packages.addressed)
    pure = {name for name, each in FRAMEWORKS.items() if each.builds_without_compiler}
    return any(x.from_source and (x.is_git or x.name not in pure) for x in packages.packages)


def _render(overrides: Path | None, name: str, **values: Any) -> str:
    import jinja2

    try:
        return _templates(overrides).get_template(name).render(values)
    except jinja2.TemplateSyntaxError as error:
        raise InputError(f"{error.filename}:{error.lineno}: {error.message} Mend it.") from None
    except jinja2.TemplateError as error:
        known = ", ".join(values)
        raise InputError(f"{overrides}: {name}: {error}. Templates can use: {known}.") from None


@cache
def _templates(overrides: Path | None) -> "Environment":
    from jinja2 import ChoiceLoader, Environment, FileSystemLoader, PrefixLoader, StrictUndefined

    package = Path(__file__).parents[1]
    # A wheel has them inside the package; a checkout keeps them at its top.
    built_in = FileSystemLoader([package / "dockerfiles", package.parents[1] / "dockerfiles"])
    own = [FileSystemLoader(overrides)] if overrides else []
    templates = Environment(
        loader=ChoiceLoader([*own, built_in, PrefixLoader({"built-in": built_in})]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    templates.filters["words"] = _shell_words
    return templates


def _shell_words(words: Iterable[str]) -> str:
    lines = [""]
    for word in map(shlex.quote, words):
        if len(lines[-1]) + len(word) > 72:
            lines.append("")
        lines[-1] += f" {word}"
    return " \\\n     ".join(lines)
