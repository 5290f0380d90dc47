"""A study of a project's own tests, on its Pythons and the ends of its main dependency's range."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from packaging.utils import canonicalize_name

from repromatrix.commands.starting.rendering import render
from repromatrix.commands.starting.source_tree import SourceTree
from repromatrix.commands.starting.suite_command import count_calls, find_command, named_paths
from repromatrix.commands.starting.suite_requirements import Needs, find_needs
from repromatrix.commands.starting.task_runners import Task
from repromatrix.diagnosis.distributions import curated, holder_among
from repromatrix.errors import InputError, InstallError
from repromatrix.frameworks import FRAMEWORKS
from repromatrix.inputs.git import Git
from repromatrix.inputs.selection import Skip
from repromatrix.inputs.snapshot import Snapshots
from repromatrix.listener import Listener
from repromatrix.package_lists.repository import Repository, read_declared, read_repository
from repromatrix.resolve.environment import EnvironmentSpec, name_of, parse
from repromatrix.resolve.git_versions import supply_version
from repromatrix.resolve.project import Declared, ProjectFiles, ask_the_build
from repromatrix.resolve.sources import Sources
from repromatrix.resolve.target import Target
from repromatrix.runner.python_choice import DEFAULT_PYTHON, PythonChooser, nearest_first
from repromatrix.system.folders import scratch_folder
from repromatrix.system.process import Stop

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
    stated = _declared(folder, repository)
    declared = stated if stated.is_static else _built(folder.resolve(), stated, sources, listener)
    found, task = find_command(tree)
    command = list(command) or found
    needs = find_needs(folder, declared, task) if command else Needs()
    command = command or _import_check(tree, listener)
    package = canonicalize_name(package) if package else _main_dependency(tree, declared)
    imported = tree.imports(tree.tests_under(named_paths(command[3:], folder)))
    modules = [name for name in sorted(imported) if tree.is_from_outside(name)]
    # The axis installs its package anyway, but `lowest` needs the bound that an extra gives it.
    modules += [package] if package in FRAMEWORKS else []
    _add_missing(needs, modules, folder, declared, repository)
    if needs and not repository.is_package:  # its own lists count only where it is given none
        needs.requires[:0] = declared.dependencies
    # Stating a computed bound spares each run a build before it chooses `lowest`.
    if package and package not in map(name_of, stated.dependencies):
        needs.requires += (x for x in declared.dependencies if name_of(x) == package)
    wanted = (*declared.dependencies, *needs.listed(folder, declared))
    pythons = _pythons(declared, repository, wanted, sources, listener)
    if command == found:
        listener.say(f"the tests run with `{shlex.join(command)}`, {_origin_of(task)}")
    values = {
        "name": declared.name or repository.name or folder.resolve().name,
        "pythons": pythons,
        "package": package,
        "command": shlex.join(command),
        "task": task and command == found and task.file,
        "needs": needs,
        "env": task.variables if task else {},
    }
    return render("project.yaml", values)


def _origin_of(task: Task | None) -> str:
    if task is None:
        return "which is a guess; change `command` in matrix.yaml if it is wrong"
    if (calls := count_calls(task)) > 1:
        return f"the first of {calls} such commands in {task.file}; add a repro for any other"
    return f"as in {task.file}"


def _declared(folder: Path, repository: Repository) -> Declared:
    if not repository.is_package:
        listed = repository.required
        return Declared(dependencies=listed.requirements, requires_python=listed.requires_python)
    return read_declared(folder)


def _built(folder: Path, estimate: Declared, sources: Sources, listener: Listener) -> Declared:
    """Return what the build declares, or the estimate if it fails."""
    cache = sources.settings.cache
    python = sources.pythons.get(nearest_first(_allowed(estimate, sources), DEFAULT_PYTHON)[0])
    with scratch_folder(cache) as scratch:
        snapshots = Snapshots(scratch, Git(cache, Stop()), {}, Skip(cache.resolve()), listener.say)
        copy = snapshots.of_files(folder, snapshots.list_folder(folder)).path
        supply_version(folder, copy)
        try:
            return ask_the_build(copy, python.path, sources.uv)
        except InstallError as error:
            listener.say(f"the project does not build, so its extras may be missed: {error}")
            return estimate


def _allowed(declared: Declared, sources: Sources) -> list[str]:
    minors = list(map(str, sources.pythons.minors))
    if allowed := [x for x in minors if Target.on_host(x).meets(declared.requires_python)]:
        return allowed
    raise InputError(
        f"the project requires Python {declared.requires_python}, and repromatrix runs "
        f"{minors[0]} to {minors[-1]}. Mend `requires-python`."
    )


def _pythons(
    declared: Declared,
    repository: Repository,
    wanted: tuple[str, ...],
    sources: Sources,
    listener: Listener,
) -> list[str]:
    """Return the Pythons that the project names, or else those that its requirements suit."""
    allowed = _allowed(declared, sources)
    stated = (
        repository.classifier_pythons if repository.is_package else [repository.required.python]
    )
    named = [python for python in allowed if python in stated]
    chooser = PythonChooser(sources)
    spec = EnvironmentSpec(declared=tuple(text for text in wanted if not parse(text).url))
    fits = {python: chooser.fit(python, spec, thorough=True) for python in allowed}
    # A Python that it names and cannot have belongs in the table, unless all are like that.
    if any(not fits[python].obstacles for python in named):
        return named
    usable = [x for x, fit in fits.items() if not (fit.obstacles or fit.source_builds)]
    chosen = usable or [x for x, fit in fits.items() if not fit.obstacles] or allowed
    expected = named or (allowed if declared.requires_python else allowed[-_MAINTAINED_PYTHONS:])
    for python in (python for python in expected if python not in chosen):
        listener.say(f"Python {python} is left out, since {fits[python].reason}")
    return [python for python in chosen if python in expected] or chosen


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
