"""Find the command that runs a project's tests."""

import re
import shlex
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from repromatrix.commands.starting.source_tree import SourceTree
from repromatrix.commands.starting.task_runners import ProjectTask, tasks_of
from repromatrix.system.textfile import decode

_RUNNER = re.compile(
    r"(?:^|&& *|; *|(?P<module>-I?m +)|\brun +(?:--?[\w-]+(?:[= ](?!py)[\w.,-]+)? +)*)"
    r"(?P<name>py\.?test|unittest)(?: +(?P<words>.*)|$)"
)
_DEFAULTED = re.compile(r"\{(?:posargs|args):([^{}]*)\}")
_SCRIPT = re.compile(r"(?<!\S)(?:\./)?((?:\w+/)?run_?tests?\.py|(?:\w+/)?manage\.py test)\b")
# These concern coverage, reports and parallel runs, or would leave later tests untried.
_DROPPED = re.compile(r"-[xv]+|-n.+|--(exitfirst|verbose|cov-(append|branch)|no-cov.*)")
_DROPPED_WITH_VALUE = re.compile(
    r"-n|--(cov.*|junit.*|numprocesses|dist|maxfail|basetemp|durations.*|color|tb|splits|group)"
)
_OPTIONS_WITH_OTHER_PATHS = ("--ignore", "--deselect", "-c")
_CONFIGURATIONS = ("pytest.ini", "pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg")


def find_command(tree: SourceTree) -> tuple[list[str], ProjectTask | None]:
    """Return the command, with the task that it comes from. It is empty if there are no tests."""
    for task in tasks_of(tree.folder):
        for runner, words in _invocations(task):
            if runner["name"] != "unittest":
                return _pytest(tree.folder, _kept_arguments(words, tree.folder)), task
            if runner["module"] and not re.search(r"[{$]", " ".join(words)):
                return ["python", "-m", "unittest", *words], task
        for script in (x.split() for line in task.commands for x in _SCRIPT.findall(line)):
            if _exists(tree.folder, script[0]):
                return ["python", *script], task
    if not tree.tests:
        return [], None
    has_paths = re.search(r"(?m)^\s*(\w+\.)*testpaths\s*[=:]", _settings(tree.folder))
    return _pytest(tree.folder, [] if has_paths else tree.test_paths), None


def count_calls(task: ProjectTask) -> int:
    return len({tuple(words) for _, words in _invocations(task)})


def named_paths(words: list[str], folder: Path) -> list[str]:
    pairs = pairwise(["", *words])
    return [
        x for before, x in pairs if _exists(folder, x) and before not in _OPTIONS_WITH_OTHER_PATHS
    ]


def _invocations(task: ProjectTask) -> Iterator[tuple[re.Match[str], list[str]]]:
    for line in task.commands:
        line = _DEFAULTED.sub(r"\1", re.sub(r"\{toxinidir\}/?|\{posargs\}|\{args\}", "", line))
        if (runner := _RUNNER.search(line)) and "install" not in line[: runner.start()].split():
            with suppress(ValueError):  # a quotation goes on in the next line
                yield runner, shlex.split(re.split(r" (?:&&|\|+|;|>)", runner["words"] or "")[0])


def _kept_arguments(words: list[str], folder: Path) -> list[str]:
    """Drop the options that a matrix has no use for, and those whose value is a variable."""
    kept, pending = [], deque(words)
    while pending:
        word = pending.popleft()
        option = [word]
        is_bare = word.startswith("-") and "=" not in word and not _DROPPED.fullmatch(word)
        if is_bare and pending and not pending[0].startswith("-"):
            option.append(pending.popleft())
        is_dropped = _DROPPED.fullmatch(word) or _DROPPED_WITH_VALUE.fullmatch(word.split("=")[0])
        is_lost = not word.startswith("-") and not _exists(folder, word.partition("::")[0])
        if not (is_dropped or is_lost or re.search(r"[{$]", "".join(option))):
            kept += option
    return kept


def _pytest(folder: Path, words: list[str]) -> list[str]:
    # A cell is not to fail for its coverage, which differs from Python to Python.
    if re.search(r"(?m)^ *addopts\b.*(\n[ \t].*)*--cov\b", _settings(folder)):
        words = [*words, "--no-cov"]
    # With `python -m`, tests that lie inside the package import it from beside them, and not as
    # installed. Without the option, one module that cannot be imported would stop all the tests.
    return ["python", "-m", "pytest", *words, "--continue-on-collection-errors"]


def _settings(folder: Path) -> str:
    files = (path for name in _CONFIGURATIONS if (path := folder / name).is_file())
    return "\n".join(decode(path.read_bytes()) for path in files)


def _exists(folder: Path, word: str) -> bool:
    return bool(re.fullmatch(r"(?!/|\.\.)[\w./-]{1,200}", word)) and (folder / word).exists()
