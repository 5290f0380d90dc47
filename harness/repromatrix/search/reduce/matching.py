"""Say whether a candidate fails in the same way as the first program did."""

import ast
import re
from dataclasses import dataclass

from repromatrix.diagnosis.signature import headline, signature
from repromatrix.frameworks import FRAMEWORKS
from repromatrix.results import Failure
from repromatrix.runner.evaluation import Evaluation
from repromatrix.search.reduce.problem import Files
from repromatrix.search.reduce.sides import SurveyedSide
from repromatrix.search.reduce.workshop import TIMEOUT, Ending
from repromatrix.text import one_line


@dataclass(frozen=True)
class FailureMatcher:
    """The class, the cause, the place and the message must stay, but for numbers and shapes."""

    type: str
    message: str
    place: tuple[str | None, str] | None
    """The file and the function that raised it. The file is None if it may be inlined."""
    cause: tuple[str, str] | None

    @classmethod
    def like(cls, first: Ending, kept: frozenset[str]) -> "FailureMatcher":
        assert first.failure
        message = _gist(first.failure)
        place: tuple[str | None, str] | None = None
        if first.frames and (file := in_library(first.frames[-1].file)):
            function = first.frames[-1].function
            if file.partition("/")[0].removesuffix(".py") in kept:
                place = (file, function)
            elif not message:
                place = (None, function)
        return cls(first.failure.type, message, place, _cause_of(first))

    def holds_for(self, ending: Ending) -> bool:
        failure = ending.failure
        if not failure or (failure.type, _gist(failure)) != (self.type, self.message):
            return False
        if _cause_of(ending) != self.cause:
            return False
        if self.place is None:
            return True
        file, function = self.place
        return any(
            last.function == function and file in (None, in_library(last.file))
            for last in ending.frames[-1:]
        )

    def agrees_with(self, done: Evaluation) -> bool:
        """Compare with an ordinary attempt, which words some failures differently."""
        failure = done.result.error or Failure(type=done.result.outcome.value, message="")
        # Where `expect` names a cause, that is shown in place of what was raised from it.
        outer = (chain[0] for seen in done.observed for chain in seen.exceptions if chain[1:])
        raised = (Failure(type=x.type, message=x.message, test=x.test) for x in outer)
        return any(map(self._agrees_with, (failure, *raised)))

    def _agrees_with(self, failure: Failure) -> bool:
        if failure.type != self.type:
            return False
        message = _gist(failure)
        if self.type == "ExitStatus":
            return message.partition(":")[0] == self.message.partition(":")[0]
        # pytest adds the values to a failed assert's message.
        is_reworded = self.type == "AssertionError" and bool(failure.test)
        has_no_message = self.type.startswith(("SIG", TIMEOUT, "OutOfMemory"))
        return is_reworded or has_no_message or message == self.message


def _gist(failure: Failure) -> str:
    """Return a message's opening. Further down, libraries quote the program and its values."""
    first, _, rest = failure.message.strip().partition("\n")
    second = rest.partition("\n")[0]
    opening = first + second if second.startswith((" ", "\t")) else headline(failure.message)
    return signature(failure.model_copy(update={"message": opening})).message


def _cause_of(ending: Ending) -> tuple[str, str] | None:
    # A cause often quotes the data that it met, which must be free to shrink.
    cause = ending.cause
    return (cause.type, re.sub(r"'[^']*'", "", _gist(cause))) if cause else None


def in_library(file: str) -> str | None:
    """Return an installed file's path from the folder of packages."""
    return file.rpartition("-packages/")[2] if "-packages/" in file else None


def with_named_assert(files: Files, first: Ending) -> Files:
    """Give the assert that failed a message if it has none, or any other could take its place."""
    if not (first.failure == Failure(type="AssertionError", message="") and first.frames):
        return files
    file, line, _ = first.frames[-1]
    tree = ast.parse(files.get(file, ""))
    for node in ast.walk(tree):
        if isinstance(node, ast.Assert) and node.lineno <= line <= (node.end_lineno or 0):
            node.msg = ast.Constant(f"expected {one_line(ast.unparse(node.test), 60)}")
            return {**files, file: ast.unparse(tree) + "\n"}
    return files


def kept_modules(bad: SurveyedSide, good: SurveyedSide | None, first: Ending) -> frozenset[str]:
    """Return the top-level modules of the packages to blame, as far as the sides tell."""
    blamed = bad.named_packages
    if good:
        changed = {name for name, x in bad.versions.items() if good.versions.get(name) != x}
        blamed = changed & blamed or changed & FRAMEWORKS.keys() or changed
    if not (good and blamed):
        # Nothing else would keep the code that raises from being copied in, and the bug with it.
        raising = [file for frame in first.frames if (file := in_library(frame.file))][-1:]
        blamed |= bad.packages_of(file.replace("/", ".") for file in raising)
    # `pytest.raises` says more than a copy of it would.
    packages = {*bad.with_needs([*blamed, *FRAMEWORKS]), "pytest"} & bad.distributions.keys()
    return frozenset(module for name in packages for module in bad.distributions[name]["modules"])
