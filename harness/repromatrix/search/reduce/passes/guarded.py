"""Stands between every pass and the test, and turns away candidates whose check has decayed."""

import ast
import re
from collections.abc import Iterable, Iterator

from repromatrix.search.reduce.passes.checks import NumericCheck, conditions
from repromatrix.search.reduce.passes.trees import Edit, Tree, edited
from repromatrix.search.reduce.problem import Files, Ran, ReductionProblem, SideName
from repromatrix.search.reduce.source import expression, parsed

# This passes a value on, and prints a digest of all its digits.
SHOW = """lambda x: print("repromatrix-value", __import__("zlib").crc32(
    repr(getattr(x, "tolist", lambda: x)()).encode()), flush=True) or x"""


def _modules(files: Files) -> dict[str, ast.Module]:
    return {path: module for path, text in files.items() if (module := parsed(text))}


def _joined(modules: dict[str, ast.Module]) -> Tree:
    return Tree(ast.Module([x for module in modules.values() for x in module.body], []))


class Guarded:
    """A problem for which a candidate must also keep the check at which the program fails."""

    def __init__(self, problem: ReductionProblem) -> None:
        self.problem = problem
        self.has_good_side, self.kept_packages = problem.has_good_side, problem.kept_packages
        self.credit, self.say = problem.credit, problem.say
        self.check: NumericCheck | None = None
        self.values: list[str] = []
        self.find_check()

    @property
    def best(self) -> Files:
        return self.problem.best

    def run(self, files: Files, side: SideName) -> Ran:
        return self.problem.run(files, side)

    def find_check(self) -> None:
        """Look for the check until there is one, since a library's may be copied in later."""
        if self.check:
            return
        ran, modules = self.run(self.best, "bad"), _modules(self.best)
        own = [frame for frame in ran.frames if frame[0] in modules]
        if not own:
            return
        (path, line), tree = own[-1], _joined(modules)
        is_assertion = "Assertion" in (ran.error or "").partition(":")[0]
        is_innermost = own[-1] == ran.frames[-1]
        in_file = set(ast.walk(modules[path]))
        for statement, test in conditions(tree):
            lines = range(statement.lineno, (statement.end_lineno or 0) + 1)
            # An error that merely arose in the course of an `assert` is no wrong number.
            is_its_own = is_assertion or (is_innermost and not isinstance(statement, ast.Assert))
            if statement in in_file and line in lines and is_its_own:
                self.check = NumericCheck(tree, statement, test, self.kept_packages)
        if self.check and not self.has_good_side:
            first, second = (self._values(self.best, modules, self.check) for _ in range(2))
            self.values = first if first == second else []

    def _values(
        self, files: Files, modules: dict[str, ast.Module], check: NumericCheck
    ) -> list[str]:
        """Run the program to learn what the check last compared."""
        show = expression(SHOW)
        edit: Edit = {each: ast.Call(show, [each], []) for each in check.nodes}
        shown = {path: ast.unparse(edited(module, edit)) for path, module in modules.items()}
        printed = self.run({**files, **shown}, "bad").stdout
        return re.findall(r"repromatrix-value (\d+)", printed)[-len(check.nodes) :]

    def _kept(self, check: NumericCheck, files: Files) -> NumericCheck | None:
        modules = _modules(files)
        kept = check.kept_in(_joined(modules))
        if not kept or self.has_good_side:
            return kept
        # Any mutilated computation is wrong, so without a good side the numbers must not change.
        if self.values:
            return kept if self._values(files, modules, kept) == self.values else None
        return kept if kept.steps() == check.steps() else None

    def consider(self, candidates: Iterable[Files]) -> int | None:
        admitted: list[tuple[int, NumericCheck | None]] = []

        def admit() -> Iterator[Files]:
            for position, files in enumerate(candidates):
                kept = self.check and self._kept(self.check, files)
                if kept or not self.check:
                    admitted.append((position, kept))
                    yield files

        found = self.problem.consider(admit())
        if found is None:
            return None
        position, self.check = admitted[found]
        return position
