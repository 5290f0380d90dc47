"""Reduce one program with pysource-minimize alone, and with the passes of `reduce`.

Both get the same test, with its forks and its cache, so that only the passes differ.
"""

import argparse
import resource
import time
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from unittest.mock import patch

from pysource_minimize import minimize

import repromatrix
from repromatrix.search.reduce import search
from repromatrix.search.reduce.problem import MAIN, ReductionProblem

PROGRAM = Path(__file__).parent / "programs/star_survey.py"
MOST_LINES, MOST_SECONDS = 15, 180


def cpu() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(each.ru_utime + each.ru_stime for each in usages)


def library_alone(problem: ReductionProblem) -> None:
    def is_interesting(text: str) -> bool:
        return problem.consider([{**problem.best, MAIN: text}]) is not None

    minimize(problem.best[MAIN], is_interesting)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", nargs="?", type=Path, default=PROGRAM)
    parser.add_argument("--good", default="jax=0.10.1")
    parser.add_argument("--bad", default="jax=0.10.2")
    parser.add_argument("--only", choices=["reduce", "library"], help="skip the other half")
    given = parser.parse_args()
    # Neither half pays for building the two environments.
    for side in (given.good, given.bad):
        repromatrix.run(given.program, axis=[side], backend="venv")
    halves: dict[str, AbstractContextManager[object]] = {
        "reduce": nullcontext(),
        "library": patch.object(search, "reduce_program", library_alone),
    }
    for name in [given.only] if given.only else halves:
        started, before = time.perf_counter(), cpu()
        with halves[name]:
            answer = repromatrix.reduce(
                given.program, good=given.good, bad=given.bad, backend="venv", jobs=2
            )
        seconds = time.perf_counter() - started
        assert answer.reduced, answer.summary
        print(answer.script)
        print(
            f"{name}: {answer.lines_before} lines to {answer.lines} in {answer.attempts} runs, "
            f"{seconds:.0f} s and {cpu() - before:.0f} CPU s"
        )
        if name == "reduce":
            is_met = answer.lines <= MOST_LINES and seconds <= MOST_SECONDS
            print(f"target {MOST_LINES} lines in {MOST_SECONDS} s {'met' if is_met else 'MISSED'}")


if __name__ == "__main__":
    main()
