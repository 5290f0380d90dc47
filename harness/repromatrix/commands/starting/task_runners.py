"""What a project's task runners and CI say about running its tests."""

import configparser
import re
import shlex
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from repromatrix.commands.starting.tox_ini import ToxEnvironment, logical_lines
from repromatrix.errors import InputError
from repromatrix.resolve.project import ProjectFiles
from repromatrix.system.textfile import read_text
from repromatrix.system.toml_text import load_toml

_SCRIPTS = ("test.sh", "scripts/test", "scripts/test.sh", "Makefile", "justfile", "Justfile")
_FOR_OTHER_TOOLS = re.compile(r"(PIP|UV|VIRTUALENV|COVERAGE)_.*|PYTHONDONTWRITEBYTECODE")


@dataclass(frozen=True)
class Task:
    file: str
    commands: list[str]
    requires: list[str] = field(default_factory=list)
    """Requirements, and `-r FILE`."""
    extras: list[str] = field(default_factory=list)
    groups: list[str] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)


def tasks_of(folder: Path) -> Iterator[Task]:
    """Yield the tasks that may run the tests, the likeliest first."""
    readers: tuple[Callable[[Path], Iterator[Task]], ...] = (_tox_ini, _tox_toml, _tools, _scripts)
    for read in readers:
        # Another tool's file is only a hint, so a fault in it is no reason to stop.
        with suppress(InputError, configparser.Error, AttributeError, TypeError, ValueError):
            yield from read(folder)


def _tox_ini(folder: Path) -> Iterator[Task]:
    if not (folder / "tox.ini").is_file():
        return
    tox = ToxEnvironment(read_leniently(folder / "tox.ini"))

    def names(key: str) -> list[str]:
        return [name for line, _ in tox.lines(key) for name in re.findall(r"[^\s,]+", line)]

    # A version that only some environments get is one cell of tox's own matrix.
    requires = [re.sub(r" *[<>=~!].*", "", x) if only else x for x, only in tox.lines("deps")]
    settings = (line for line, _ in (*tox.lines("setenv"), *tox.lines("set_env")))
    plain = filter(None, (re.fullmatch(r"([A-Za-z_]\w*) *= *([^{]*)", x) for x in settings))
    yield Task(
        "tox.ini",
        [line for line, _ in tox.lines("commands")],
        requires,
        names("extras"),
        names("dependency_groups"),
        {x[1]: x[2] for x in plain if not _FOR_OTHER_TOOLS.fullmatch(x[1])},
    )


def _tox_toml(folder: Path) -> Iterator[Task]:
    file, tox = "pyproject.toml", _tool(folder, "tox")
    if (folder / "tox.toml").is_file():
        file, tox = "tox.toml", load_toml(read_text(folder / "tox.toml"))
    base = tox.get("env_run_base", {})
    commands = [
        shlex.join(x for word in command for x in _texts(word, "default"))
        for command in base.get("commands", ())
        if isinstance(command, list)
    ]
    deps, extras, groups = (_texts(base.get(x)) for x in ("deps", "extras", "dependency_groups"))
    yield Task(file, commands, deps, extras, groups)


def _tools(folder: Path) -> Iterator[Task]:
    environments = _tool(folder, "hatch").get("envs", {})
    for name in ("test", "hatch-test", "default"):
        if table := environments.get(name):
            scripts = table.get("scripts", {})
            commands = _texts(scripts.get("test") or scripts.get("run"))
            commands += ["pytest"] if name == "hatch-test" else []
            requires = _texts(table.get("dependencies")) + _texts(table.get("extra-dependencies"))
            yield Task("pyproject.toml", commands, requires, _texts(table.get("features")))
    for scripts in (_tool(folder, "pdm").get("scripts"), _tool(folder, "poe").get("tasks")):
        yield Task("pyproject.toml", _texts((scripts or {}).get("test"), "cmd"))


def _scripts(folder: Path) -> Iterator[Task]:
    workflows = sorted(folder.glob(".github/workflows/*.y*ml"))
    for_tests = [x for x in workflows if re.fullmatch(r"(py|unit|run)?.?tests?|ci|main", x.stem)]
    for path in (*(folder / name for name in _SCRIPTS), *for_tests):
        if path.is_file():
            lines = [
                x for x in logical_lines(read_leniently(path)) if not re.match(r"(- )?name:", x)
            ]
            commands = [re.sub(r"^(- )?run: *|^@", "", line) for line in lines]
            own = re.findall(r"\binstall .*?(\.\[[\w, -]+\])", "\n".join(lines))
            yield Task(str(path.relative_to(folder)), commands, own[:1])


def read_leniently(path: Path) -> str:
    """Read another tool's file, in which a stray byte is no reason to stop."""
    return path.read_text("utf-8-sig", "replace")


def _tool(folder: Path, name: str) -> Mapping[str, Any]:
    return dict(ProjectFiles.read(folder).pyproject.get("tool", {}).get(name, {}))


def _texts(value: Any, key: str = "") -> list[str]:
    """Return the texts in a text, a list, or one key of a table."""
    if isinstance(value, dict):
        return _texts(value.get(key))
    return [x for x in (value if isinstance(value, list) else [value]) if isinstance(x, str)]
