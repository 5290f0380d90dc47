"""Find the command that runs a project's tests."""

import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from repromatrix.commands.starting.source_tree import SourceTree
from repromatrix.commands.starting.task_runners import Task, tasks_of
from repromatrix.system.textfile import read_text

_RUNNER = re.compile(
    r"(?:^|&& *|; *|(?P<module>-I?m +)|\brun +(?:--?[\w-]+(?:[= ](?!py)[\w.,-]+)? +)*)"
    r"(?P<name>py\.?test|unittest)(?: +(?P<words>.*)|$)"
)
_DEFAULTED = re.compile(r"\{(?:posargs|args):([^{}]*)\}")
# The options that choose tests or change their outcomes. The rest concern coverage, reports and
# parallel runs, which need plugins and would only slow a matrix down.
_KEPT_WITH_VALUE = ("-k", "-m", "-W", "--ignore", "--ignore-glob", "--deselect", "--import-mode")
_KEPT = re.compile(r"--doctest-.*|--benchmark-(skip|disable)|-W.+")
_DROPPED_WITH_VALUE = re.compile(r"-[npco]|--(cov.*|junit-?xml|rootdir|basetemp)")
_CONFIGURATIONS = ("pytest.ini", "pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg")


def find_command(tree: SourceTree, *, is_package: bool) -> tuple[list[str], Task | None]:
    """Return the command, with the task that it comes from. It is empty if there are no tests."""
    for task in tasks_of(tree.folder):
        for runner, words in _invocations(task):
            if runner["name"] != "unittest":
                chosen = _selection(words, tree.folder)
                return _pytest(tree, chosen, as_module=not is_package), task
            if runner["module"] and not re.search(r"[{$]", " ".join(words)):
                return ["python", "-m", "unittest", *words], task
    return (_pytest(tree, [], as_module=not is_package) if tree.tests else []), None


def named_paths(command: list[str], folder: Path) -> list[str]:
    return [word for word in command[1:] if not word.startswith("-") and _exists(folder, word)]


def _invocations(task: Task) -> Iterator[tuple[re.Match[str], list[str]]]:
    for line in task.commands:
        line = _DEFAULTED.sub(r"\1", re.sub(r"\{toxinidir\}/?|\{posargs\}|\{args\}", "", line))
        if (runner := _RUNNER.search(line)) and "install" not in line[: runner.start()].split():
            with suppress(ValueError):  # a quotation goes on in the next line
                yield runner, shlex.split(re.split(r" (?:&&|\|+|;|>)", runner["words"] or "")[0])


def _selection(words: list[str], folder: Path) -> list[str]:
    """Keep the paths that exist and the options that matter, but nothing with a variable."""
    kept, rest = [], iter(words)
    for word in rest:
        name, has_value, _ = word.partition("=")
        if name in _KEPT_WITH_VALUE:
            option = [word] if has_value else [word, next(rest, "$")]
            if name.startswith("--"):
                option = ["=".join(option)]
            if not re.search(r"[{$]", "".join(option)):
                kept += option
        elif _DROPPED_WITH_VALUE.fullmatch(word):
            next(rest, None)
        elif _KEPT.fullmatch(word) or _exists(folder, word):
            kept.append(word)
    return kept


def _pytest(tree: SourceTree, words: list[str], *, as_module: bool) -> list[str]:
    if not (named_paths(["pytest", *words], tree.folder) or _has_testpaths(tree.folder)):
        words = [*tree.test_paths, *words]
    # Only `python -m` lets a test import its helpers by their path from the top.
    as_module |= not tree.imports(tree.tests).keys().isdisjoint(_plain_folders(tree))
    program = ["python", "-m", "pytest"] if as_module else ["pytest"]
    # Otherwise one module that cannot be imported would leave a cell with no tests at all.
    return [*program, *words, "--continue-on-collection-errors"]


def _plain_folders(tree: SourceTree) -> list[str]:
    return [x for x in tree.test_paths if not (tree.folder / x / "__init__.py").exists()]


def _has_testpaths(folder: Path) -> bool:
    files = (path for name in _CONFIGURATIONS if (path := folder / name).is_file())
    return any(re.search(r"(?m)^\s*(\w+\.)*testpaths\s*[=:]", read_text(x)) for x in files)


def _exists(folder: Path, word: str) -> bool:
    return bool(re.fullmatch(r"(?!/|\.\.)[\w./-]{1,200}", word)) and (folder / word).exists()
