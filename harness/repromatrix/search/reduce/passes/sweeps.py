"""Carries the edits of a pass to the test, spending as few runs on them as it can."""

import ast
from collections.abc import Callable, Iterator

from repromatrix.search.reduce.passes import dropping
from repromatrix.search.reduce.passes.flaws import flaws_of
from repromatrix.search.reduce.passes.layout import text_of
from repromatrix.search.reduce.passes.trees import Edit, Tree, edited
from repromatrix.search.reduce.problem import Files, ReductionProblem, sides_of
from repromatrix.search.reduce.source import parsed

Pass = Callable[[Tree], Iterator[Edit]]


class Draft:
    """One file of the best program, as the passes work on it."""

    def __init__(self, problem: ReductionProblem, path: str, refused: set[str]) -> None:
        self.problem, self.path = problem, path
        self.refused = refused
        """Edits that failed. Most would fail again after a change elsewhere."""
        self._texts: set[str] = set()
        self.read()

    def read(self) -> None:
        self.text = self.problem.best[self.path]
        self._texts.add(self.text)
        self.tree = Tree(ast.parse(self.text))
        self.flaws = flaws_of(self.tree)

    def candidate(self, module: ast.Module) -> Files | None:
        """Make the program that has this module, unless it is nothing new or cannot run."""
        if not (compiled := parsed(ast.unparse(module))):
            return None
        if flaws_of(Tree(compiled)) - self.flaws or (text := text_of(compiled)) in self._texts:
            return None
        return {**self.problem.best, self.path: text}

    def first_of(self, modules: Iterator[tuple[int, ast.Module]]) -> int | None:
        """Take the first of some numbered modules that is interesting, and give its number."""
        numbers = []

        def candidates() -> Iterator[Files]:
            for number, module in modules:
                if files := self.candidate(module):
                    numbers.append(number)
                    yield files

        if (found := self.problem.consider(candidates())) is None:
            return None
        self.read()
        return numbers[found]

    def drop_what_never_ran(self) -> None:
        marked = {**self.problem.best, self.path: dropping.with_marks(self.tree)}
        printed = ""
        for side in sides_of(self.problem):
            printed += self.problem.run(marked, side).stdout
            module = edited(self.tree.module, dropping.never_started(self.tree, printed))
            if self.first_of(enumerate([module])) is not None:
                return

    def sweep(self, propose: Pass, *, in_runs: bool) -> None:
        """Try each edit of a pass. With `in_runs`, try all together, then halves, and so on."""
        edits = self._untried(propose)
        size = len(edits) if in_runs else 1
        while size and edits:
            start = 0
            while start < len(edits):
                keys = list(edits)
                runs = self._runs(list(edits.values()), start, size, propose)
                found = self.first_of(runs)
                if size == 1:
                    self.refused.update(keys[start:found])
                if found is None:
                    break
                edits, start = self._untried(propose), 0 if size == 1 else found
            size = min(size, len(edits) + 1) // 2

    def _runs(
        self, edits: list[Edit], start: int, size: int, propose: Pass
    ) -> Iterator[tuple[int, ast.Module]]:
        effects = propose is dropping.unused_definitions
        for first in range(start, len(edits), size):
            edit = {node: new for each in edits[first : first + size] for node, new in each.items()}
            module = edited(self.tree.module, edit)
            yield first, dropping.without_orphans(self.tree, module, effects=effects)

    def _untried(self, propose: Pass) -> dict[str, Edit]:
        edits: dict[str, Edit] = {}
        for edit in propose(self.tree):
            key = repr([propose.__name__, *(self._describe(*each) for each in edit.items())])
            while key in edits:
                key += "again"
            edits[key] = edit
        return {key: edit for key, edit in edits.items() if key not in self.refused}

    def _describe(self, node: ast.AST, new: object) -> list[str]:
        """Tell an edit by its text and what holds it, which outlast edits elsewhere."""
        parts = [node, *(new if isinstance(new, list) else [new])]
        if isinstance(node, ast.Constant | ast.Name | ast.keyword):
            parts.append(self.tree.parent[node])
        return [ast.unparse(each) for each in parts]
