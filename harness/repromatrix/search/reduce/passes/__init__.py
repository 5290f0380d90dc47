"""Orders the passes of `reduce`, by what each gains for a run, and repeats them until none does."""

from repromatrix.search.reduce.passes import dropping, inlining, simplifying
from repromatrix.search.reduce.passes.dependencies import merge_modules, remove_dependencies
from repromatrix.search.reduce.passes.guarded import Guarded
from repromatrix.search.reduce.passes.last_mile import minimize_with_library
from repromatrix.search.reduce.passes.sweeps import Draft, Pass
from repromatrix.search.reduce.problem import ReductionProblem
from repromatrix.search.reduce.source import parsed

# Each has its stage, and whether several of its edits can be made at once.
PASSES: list[tuple[str, Pass, bool]] = [
    ("dropping unused definitions", dropping.unused_definitions, True),
    ("shrinking sizes", simplifying.sizes, False),
    ("shrinking sizes", simplifying.tables, False),
    ("deleting statements", dropping.statements, True),
    ("dropping unused definitions", dropping.unused_definitions, True),
    ("unwrapping blocks", dropping.blocks, False),
    ("inlining fields", inlining.fields, False),
    ("dropping unused definitions", dropping.unused_definitions, True),
    ("dropping annotations and decorators", dropping.trimmings, True),
    ("inlining functions", inlining.generators, False),
    ("inlining functions", inlining.context_managers, False),
    ("inlining objects", inlining.hierarchies, False),
    ("inlining functions", inlining.functions, False),
    ("inlining objects", inlining.objects, False),
    ("dropping parameters", simplifying.parameters, False),
    ("inlining variables", inlining.variables, False),
    ("inlining variables", inlining.names, True),
    ("gathering imports", simplifying.imports, False),
]


def _run_passes(draft: Draft) -> None:
    seen, length = set(), len(draft.text)
    while draft.text not in seen:
        seen.add(before := draft.text)
        if len(before) < length / 2:
            # So much has gone that what failed before deserves another try.
            length = len(before)
            draft.refused.clear()
        for stage, propose, in_runs in PASSES:
            draft.problem.say(stage)
            draft.sweep(propose, in_runs=in_runs)
        # This costs several runs for each line, so it waits until the others are stuck.
        if draft.text == before:
            draft.problem.say("simplifying expressions")
            draft.sweep(simplifying.expressions, in_runs=False)


def reduce_program(problem: ReductionProblem) -> None:
    """Shrink the problem's best program until no pass changes it."""
    guarded = Guarded(problem)
    refused: set[str] = set()

    def drafts() -> list[Draft]:
        return [Draft(guarded, path, refused) for path, x in guarded.best.items() if parsed(x)]

    def shrink() -> None:
        guarded.find_check()
        for draft in drafts():
            guarded.say("dropping what never ran")
            draft.drop_what_never_ran()
            _run_passes(draft)

    merge_modules(guarded)
    programs = []
    while dict(guarded.best) not in programs:
        remove_dependencies(guarded, shrink)
        programs.append(dict(guarded.best))
        shrink()
        guarded.say("trying every smaller form")
        for draft in drafts():
            minimize_with_library(draft)
        refused.clear()
