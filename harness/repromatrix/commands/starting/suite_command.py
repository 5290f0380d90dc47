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


def find_command(tree: SourceTree) -> tuple[list[str], Task | None]:
    """Return the command, with the task that it comes from. It is empty if there are no tests."""
    for task in tasks_of(tree.folder):
        for runner, words in _invocations(task):
            if runner["name"] != "unittest":
                return _pytest(tree, _selection(words, tree.folder)), task
            if runner["module"] and not re.search(r"[{$]", " ".join(words)):
                return ["python", "-m", "unittest", *words], task
    return (_pytest(tree, []) if tree.tests else []), None


def named_paths(words: list[str], folder: Path) -> list[str]:
    return [word for word in words if not word.startswith("-") and _exists(folder, word)]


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


def _pytest(tree: SourceTree, words: list[str]) -> list[str]:
    files = (path for name in _CONFIGURATIONS if (path := tree.folder / name).is_file())
    settings = "\n".join(map(read_text, files))
    has_paths = re.search(r"(?m)^\s*(\w+\.)*testpaths\s*[=:]", settings)
    if not (has_paths or named_paths(words, tree.folder)):
        words = [*tree.test_paths, *words]
    # A cell is not to fail for its coverage, which differs from Python to Python.
    if re.search(r"(?m)^\s*addopts\b.*(\n[ \t]+.*)*--cov\b", settings):
        words = [*words, "--no-cov"]
    # With `python -m`, tests that lie inside the package import it from beside them, and not as
    # installed. Without the option, one module that cannot be imported would stop all the tests.
    return ["python", "-m", "pytest", *words, "--continue-on-collection-errors"]


def _exists(folder: Path, word: str) -> bool:
    return bool(re.fullmatch(r"(?!/|\.\.)[\w./-]{1,200}", word)) and (folder / word).exists()
