"""A study of a project's own tests, on its Pythons and the ends of its main dependency's range."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from packaging.utils import canonicalize_name

from repromatrix.commands.starting.rendering import render
from repromatrix.commands.starting.source_tree import SourceTree
from repromatrix.commands.starting.suite_command import find_command, named_paths
from repromatrix.commands.starting.suite_requirements import Needs, find_needs
from repromatrix.diagnosis.distributions import curated, holder_among
from repromatrix.errors import InputError, InstallError
from repromatrix.frameworks import FRAMEWORKS
from repromatrix.listener import Listener
from repromatrix.package_lists.repository import Repository, estimate_declared, read_repository
from repromatrix.resolve.environment import name_of, parse
from repromatrix.resolve.project import Declared, ProjectFiles, ask_the_build
from repromatrix.resolve.sources import Sources
from repromatrix.resolve.target import Target, platform_for

_MAINTAINED_PYTHONS = 5


def is_project(folder: Path) -> bool:
    """Tell whether a folder is a package, or at least has a folder of tests."""
    has_tests = any(any(folder.glob(f"{x}/test_*.py")) for x in ("tests", "test"))
    return has_tests or ProjectFiles.read(folder).is_package


def project_study(
    folder: Path, command: Sequence[str], package: str | None, sources: Sources, listener: Listener
) -> str:
    """Return the study file. `command` and `package` replace what would be found."""
    repository, tree = read_repository(folder), SourceTree(folder)
    declared = _declared(folder, repository, sources, listener)
    found, task = find_command(tree, is_package=repository.is_package)
    command = list(command) or found
    needs = find_needs(folder, declared, task) if command else Needs()
    command = command or _import_check(tree, listener)
    package = package or _main_dependency(tree, declared)
    imported = tree.imports(tree.tests_under(named_paths(command, folder)))
    modules = [name for name in sorted(imported) if tree.is_from_outside(name)]
    # The axis installs its package anyway, but `lowest` needs the bound that an extra gives it.
    modules += [package] if package in FRAMEWORKS else []
    _add_missing(needs, modules, folder, declared, repository)
    if needs and not repository.is_package:  # its own lists count only where it is given none
        needs.requires[:0] = declared.dependencies
    pythons = _pythons(declared, repository, sources)
    listener.say(f"the tests run with `{shlex.join(command)}`, on Python {', '.join(pythons)}")
    values = {
        "name": declared.name or repository.name or folder.resolve().name,
        "pythons": pythons,
        "package": package and canonicalize_name(package),
        "command": shlex.join(command),
        "task": task and command == found and task.file,
        "needs": needs,
    }
    return render("project.yaml", values)


def _declared(
    folder: Path, repository: Repository, sources: Sources, listener: Listener
) -> Declared:
    if not repository.is_package:
        listed = repository.required
        return Declared(dependencies=listed.requirements, requires_python=listed.requires_python)
    declared = ProjectFiles.read(folder).declared
    if declared.is_static:
        return declared
    declared = estimate_declared(folder, declared)
    python = sources.pythons.get(_pythons(declared, repository, sources)[0])
    try:
        return ask_the_build(folder, python.path, sources.uv)
    except InstallError as error:
        listener.say(f"the project does not build, so its extras may be missed: {error}")
        return declared


def _pythons(declared: Declared, repository: Repository, sources: Sources) -> list[str]:
    """Return those of its classifiers, or else those of its range."""
    platform, minors = platform_for(container=False), list(map(str, sources.pythons.minors))
    allowed = [x for x in minors if Target(x, platform).meets(declared.requires_python)]
    if not allowed:
        raise InputError(
            f"the project requires Python {declared.requires_python}, and repromatrix runs "
            f"{minors[0]} to {minors[-1]}. Mend `requires-python`."
        )
    stated = repository.classifier_pythons or [repository.required.python]
    if named := [x for x in allowed if x in stated]:
        return named
    return allowed if declared.requires_python else allowed[-_MAINTAINED_PYTHONS:]


def _main_dependency(tree: SourceTree, declared: Declared) -> str | None:
    """Return its framework, or else the dependency that most of its modules import."""
    required = [parse(text) for text in declared.dependencies]
    imported = tree.imports(tree.modules)
    for name in FRAMEWORKS:
        # Libraries often leave the framework to their users, who know which build they need.
        is_used = imported[name] > len(tree.modules) / 5
        if is_used or name in map(name_of, declared.dependencies):
            return name
    always = [name_of(x.name) for x in required if not (x.marker or x.url)]
    held = (holder_among(module, always) for module, _ in imported.most_common())
    return next(filter(None, held), always[0] if always else None)


def _add_missing(
    needs: Needs, modules: list[str], folder: Path, declared: Declared, repository: Repository
) -> None:
    """Add what the tests import and nothing lists, if the project or our table can name it."""
    installed = {name_of(x) for x in (*declared.dependencies, *needs.listed(folder, declared))}
    hints = (*repository.optional, *(x for listed in declared.extras.values() for x in listed))
    optional = {name_of(text): text for text in reversed(hints) if not parse(text).url}
    for module in modules:
        if module == "pytest" or holder_among(module, installed):
            continue
        if name := holder_among(module, optional) or next(iter(curated(module)), None):
            needs.requires.append(optional.get(name, name))
            installed.add(name)


def _import_check(tree: SourceTree, listener: Listener) -> list[str]:
    """Return a command that imports the project, for want of tests."""
    files = sorted(tree.modules, key=lambda file: (file.name != "__init__.py", len(file.parts)))
    parts = (file.relative_to("src") if file.parts[0] == "src" else file for file in files)
    name = next((x for file in parts if (x := Path(file.parts[0]).stem).isidentifier()), None)
    if not name:
        raise InputError(
            "the project has no tests and no module. Name what to run, as in "
            "--command 'python train.py'."
        )
    listener.say("no tests were found, so the study only imports the project")
    return ["python", "-c", f"import {name}"]
