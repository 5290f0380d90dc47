"""Render from the templates the folder that Docker or Apptainer builds a job's image from."""

import shlex
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from repromatrix.backends.conda_layer import conda_layer
from repromatrix.backends.protocol import DEFINITION, DOCKERFILE, BaseSystem
from repromatrix.errors import InputError, UnavailableError
from repromatrix.frameworks import FRAMEWORKS, leader_of
from repromatrix.inputs.snapshot import Snapshot
from repromatrix.resolve.conda import channel_url
from repromatrix.resolve.git_versions import GIT
from repromatrix.resolve.lock import (
    BUILT_UNDATED,
    PROJECT,
    Lock,
    Locked,
    LockRequest,
    hash_flags,
    only_binary,
)
from repromatrix.resolve.sources import Sources
from repromatrix.settings import is_image_file

if TYPE_CHECKING:
    from jinja2 import Environment

PREFIX = "/opt/venv"
CONDA_PREFIX = "/opt/conda"
_COMPILED = (".c", ".cc", ".cpp", ".pyx")
_NUMERICS = ("numpy", "scipy", "ml-dtypes", "opt-einsum")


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


@dataclass(frozen=True)
class Layer:
    title: str
    files: Mapping[str, str]
    tries: list[list[str]]
    """Arguments of `uv pip install`, each a fallback for the one before."""
    has_local: bool = False
    """Whether it installs from the folder of packages that come from this machine."""
    built: tuple[str, ...] = ()
    """The packages whose tools are locked, to be noted in the image if a fallback builds them."""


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
    if isinstance(packages, Lock):
        shared, own = locked_layers(packages, private=not for_key)
        builds = any(map(_needs_compiler, packages.packages))
        if project and (tools := packages.build_files([PROJECT])):
            own.append(Layer("The versions of the tools that build the project", tools, []))
    elif packages.reads_this_machine or any(x.packages for x in packages.extra_indexes):
        raise UnavailableError("it needs a lock, since it has local packages or a further index")
    else:
        shared, own = [], _unlocked_layers(packages)
        builds = any(" @ git+" in text for text in packages.addressed)
    files = {name: text for layer in (*shared, *own) for name, text in layer.files.items()}
    ca_bundle = None if for_others else settings.ca_bundle
    if ca_bundle and not for_key:
        files["ca-bundle.crt"] = ca_bundle.read_text("utf-8", errors="replace")
    if project and any(name.endswith(_COMPILED) for name in project.files):
        builds = True
    apt = set(base.apt)
    if builds:
        apt.add("build-essential")
    elif project and (project.path / GIT).exists():
        apt.add("git")
    conda = conda_layer(base, packages, sources, for_key=for_key)
    is_file = is_image_file(base.image or "")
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


def _needs_compiler(package: Locked) -> bool:
    framework = FRAMEWORKS.get(package.name)
    is_pure = framework and framework.builds_without_compiler and not package.is_git
    return package.from_source and not is_pure


def locked_layers(lock: Lock, *, private: bool) -> tuple[list[Layer], list[Layer]]:
    """Return the layers that a cell's repros have in common, and then the repro's own."""

    def layer(title: str, file: str, packages: Iterable[Locked]) -> list[Layer]:
        chosen = list(packages)
        base = ["--no-deps", *hash_flags(chosen), "-r", file]
        tries = [[*base, *flags] for flags in lock.install_flags(chosen)]
        files = {file: lock.requirements(chosen, private=private)}
        built = [each.name for each in chosen if each.from_source]
        files |= lock.build_files(built) if built else {}
        noted = tuple(name for name in built if name in lock.build_tools)
        has_local = any(each.is_local for each in chosen)
        return [Layer(title, files, tries, has_local, noted)] if chosen else []

    # These go last, since they need git or are often edited.
    direct = [each for each in lock.packages if each.is_git or each.is_local]
    indexed = [each for each in lock.packages if each not in direct]
    cuda = [each for each in indexed if each.name.startswith("nvidia-")]
    numerics = [each for each in indexed if each.name in _NUMERICS and not each.from_source]
    shared, placed = layer("NVIDIA's libraries", "nvidia.txt", cuda), [*cuda, *numerics]
    for name in FRAMEWORKS:
        own = [each for each in indexed if leader_of(each.name) == name]
        shared += layer(name, f"{name}.txt", own)
        placed += own
    shared += layer("The numerical stack", "numerics.txt", numerics)
    rest = (each for each in indexed if each not in placed)
    return shared, [
        *layer("The repro's own packages", "packages.txt", rest),
        *layer("Packages from git and from the author's machine", "direct.txt", direct),
    ]


def _unlocked_layers(request: LockRequest) -> list[Layer]:
    def text(lines: Iterable[str]) -> str:
        return "".join(f"{line}\n" for line in lines)

    dates = [*request.dates.uv_flags(), *only_binary(request.wheels_only)]
    links = [f"--find-links {url}" for url in request.find_links]
    files = {"requirements.in": text([*links, *request.requirements])}
    flags = ["-r", "requirements.in"]
    for kind in ("constraints", "overrides", "excludes", "build-constraints"):
        if lines := getattr(request, kind.replace("-", "_")):
            files[f"{kind}.in"] = text(lines)
            flags.append(f"--{kind}={kind}.in")
    layers = [Layer("Resolved at build time", files, [[*flags, *dates]])]
    if request.no_deps:
        alone = {"no-deps.in": text(request.no_deps)}
        tries = [["--no-deps", "-r", "no-deps.in", *dates]]
        layers.append(Layer("Without their dependencies", alone, tries))
    return layers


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
