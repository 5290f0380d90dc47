"""Write the commands with which a reader runs a cell, or the whole study, again."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from repromatrix.results import CheckoutInfo, ReproInfo, Result, Run
from repromatrix.text import shell_command

PLACEHOLDER = "PATH_OR_GIT_URL"
"""Stands in a stored command for the place of a checkout."""


def checkouts_of(run: Run, result: Result) -> list[CheckoutInfo]:
    """Return the code that a result needs besides its lock."""
    return run.repros.get(result.repro, ReproInfo()).checkouts


def rerun_words(run: Run, result: Result) -> list[str]:
    """Return the result's command, with what is known of its source's address and commit."""
    known = {}
    for each in checkouts_of(run, result):
        if each.role == "source" and each.commit:
            # An address stands for a whole repository, and never for a folder in it.
            place = each.url if each.url and not each.folder else PLACEHOLDER
            known[f"{each.name}={PLACEHOLDER}"] = f"{each.name}={place}@{each.commit}"
    return [known.get(word, word) for word in result.rerun]


@dataclass
class _Choices:
    """What the commands of several cells choose, gathered for one command that runs them all."""

    repros: dict[str, None] = field(default_factory=dict)
    sources: dict[str, None] = field(default_factory=dict)
    axes: dict[str, dict[str, None]] = field(default_factory=lambda: defaultdict(dict))
    preflight: bool = False


def study_commands(run: Run) -> list[str]:
    """Return the commands that run every cell again. That is one, unless runs were merged."""
    groups: dict[tuple[tuple[str, ...], tuple[str, ...]], _Choices] = defaultdict(_Choices)
    for result in (each for each in run.results if each.rerun):
        flags, program = _split(rerun_words(run, result))
        shared, chosen = [], []
        words = iter(flags)
        for word in words:
            if word in ("--repro", "--only", "--axis", "--source"):
                chosen.append((word, next(words, "")))
            elif word != "--preflight":
                shared.append(word)
        choices = groups[tuple(shared), tuple(program)]
        choices.preflight |= "--preflight" in flags
        for flag, value in chosen:
            if flag == "--axis":
                axis, _, version = value.partition("=")
                choices.axes[axis][version] = None
            elif flag != "--only":
                (choices.repros if flag == "--repro" else choices.sources)[value] = None
    return [
        shell_command([*shared, *_flags(choices, name_repros=len(groups) > 1), *program])
        for (shared, program), choices in groups.items()
    ]


def rerun_instruction(commands: str) -> str:
    """Return the sentence that introduces the study's commands."""
    words = "To run the study again, install repromatrix and run this in the study's folder"
    if PLACEHOLDER in commands:
        words += f", with your checkout in place of {PLACEHOLDER}"
    return f"{words}:"


def _flags(choices: _Choices, *, name_repros: bool) -> Iterable[str]:
    for repro in choices.repros if name_repros else ():
        yield from ("--repro", repro)
    for axis, values in choices.axes.items():
        yield from ("--axis", f"{axis}={','.join(values)}")
    for source in choices.sources:
        yield from ("--source", source)
    if choices.preflight:
        yield "--preflight"


def _split(words: list[str]) -> tuple[list[str], list[str]]:
    """Return our own words, and the program's from `--` on."""
    end = words.index("--") if "--" in words else len(words)
    return words[:end], words[end:]
