"""Shrinks the named tuples that stand in for other packages' classes, in all places at once."""

import ast
from collections.abc import Callable, Iterator

from repromatrix.search.reduce.passes.layout import text_of
from repromatrix.search.reduce.passes.trees import Edit, Tree, changed, edited, last_name
from repromatrix.search.reduce.problem import MAIN, ReductionProblem


def simplify_records(problem: ReductionProblem, shrink: Callable[[], object]) -> None:
    # Once before `shrink`, which then has less to do, and once after it, when fewer are read.
    for before in (lambda: None, shrink):
        if "namedtuple(" not in problem.best[MAIN]:
            return
        before()
        problem.say("dropping fields")
        while True:
            tree = Tree(ast.parse(problem.best[MAIN]))
            texts = (text_of(edited(tree.module, edit)) for edit in _edits(tree))
            if problem.consider({**problem.best, MAIN: text} for text in texts) is None:
                break


def _edits(tree: Tree) -> Iterator[Edit]:
    for statement in tree.all(ast.Assign):
        match statement:
            case ast.Assign([name], ast.Call(maker, [_, ast.Constant(str(listed)) as spelling])):
                calls = tree.calls(name) if isinstance(name, ast.Name) else []
            case _:
                continue
        fields = listed.split()
        if last_name(maker) != "namedtuple" or any(len(x.args) != len(fields) for x in calls):
            continue
        unread = [field for field in fields if field not in tree.attributes]
        half = len(unread) // 2
        groups = [unread, unread[:half], unread[half:], *([field] for field in unread)]
        for gone in dict.fromkeys(map(tuple, filter(None, groups))):
            staying = [n for n, field in enumerate(fields) if field not in gone]
            edit: Edit = {x: changed(x, args=[x.args[n] for n in staying]) for x in calls}
            yield edit | {spelling: ast.Constant(" ".join(fields[n] for n in staying))}
        if unread == fields:
            yield {statement: [], **{x: ast.Tuple(x.args, ast.Load()) for x in calls}}
