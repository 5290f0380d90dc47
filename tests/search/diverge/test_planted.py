"""Generated programs: one planted difference is named on its line, and none raises no alarm."""

import os

import pytest

from rigs import planted

FIRST = int(os.environ.get("PLANTED_SEED", 1000))


def misses(sides, seeds):
    found = []
    for seed in seeds:
        case = planted.generate(seed)
        sides.library(planted.GOOD, planted.BAD + case.release)
        answer = sides.diverge(case.program, f"p{seed}.py")
        named = answer.branch if case.is_branch else answer.rounding or answer.first
        if answer.cause == "unseeded" or not named or named.line != case.line:
            found.append(f"seed {seed}, line {case.line}: {answer.summary}")
    return found


def alarms(sides, seeds):
    sides.library(planted.GOOD, planted.BAD)
    found = []
    for seed in seeds:
        program = planted.generate(seed).program
        answer = sides.diverge(program, f"p{seed}.py")
        is_unseeded = "random.rand" in program
        if answer.branch or (answer.cause != "unseeded" if is_unseeded else answer.differs):
            found.append(f"seed {seed}: {answer.summary}")
    return found


def test_a_few(sides):
    assert misses(sides, range(2)) + alarms(sides, range(2, 4)) == []


@pytest.mark.heavy
def test_97_in_100_of_200_differences_are_named_on_their_line(sides):
    missed = misses(sides, range(FIRST, FIRST + 200))
    print(f"{200 - len(missed)} of 200 on the right line", *missed, sep="\n")
    assert len(missed) <= 6


@pytest.mark.heavy
def test_none_of_200_programs_without_one_raises_an_alarm(sides):
    assert alarms(sides, range(FIRST, FIRST + 200)) == []
