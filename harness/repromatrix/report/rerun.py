"""Write the commands with which a reader runs a cell, or the whole study, again."""

from collections import defaultdict
from collections.abc import Iterable

from repromatrix.results import CheckoutInfo, Result, Run, SearchSummary
from repromatrix.study.cells import quote_value
from repromatrix.text import one_line, shell_command

PLACEHOLDER = "PATH_OR_GIT_URL"
"""Stands in a stored command for the place of a checkout."""


def rerun_words(run: Run, result: Result) -> list[str]:
    """Return the result's command, with what is known of its source's address and commit."""
    known = {}
    for each in run.info(result.repro).checkouts:
        if each.role == "source" and each.commit:
            # An address stands for a whole repository, and never for a folder in it.
            place = each.url if each.url and not each.folder else PLACEHOLDER
            known[f"{each.name}={PLACEHOLDER}"] = f"{each.name}={place}@{each.commit}"
    return [known.get(word, word) for word in result.rerun]


def step_words(run: Run, search: SearchSummary, step: str) -> list[str]:
    """Return the command that runs one step of a search of releases or dates, if it is known."""
    like = next((x for x in run.results if x.repro == search.repro and x.rerun), None)
    if like is None or search.cell is None or search.kind not in ("releases", "dates"):
        return []
    by_date = search.kind == "dates"
    replaced = ("--only", "--axis", "--as-of") if by_date else ("--only", "--axis")
    kept, _, program = _split(rerun_words(run, like), replaced)
    for axis, value in (search.cell if by_date else search.cell | {search.package: step}).items():
        kept += ["--axis", f"{axis}={quote_value(axis, value)}"]
    return [*kept, *(["--as-of", step] if by_date else []), *program]


def checkout_statements(run: Run, result: Result) -> list[str]:
    """Return a sentence for each checkout that the result needs besides its lock."""
    return list(map(_checkout_statement, run.info(result.repro).checkouts))


def _checkout_statement(checkout: CheckoutInfo) -> str:
    name = one_line(checkout.name, 80)
    if checkout.role == "release":
        return f"You also need the source release {name}, which the lock does not hold."
    what = f"the project {name}" if checkout.role == "project" else f"{name} on PYTHONPATH"
    words = f"You also need a checkout of {what}, which the lock does not hold."
    if not checkout.commit:
        return f"{words} Its commit was not recorded."
    words += f" The run used commit {one_line(checkout.commit, 64)[:12]}"
    if checkout.url:
        words += f" of {one_line(checkout.url)}"
    if checkout.folder:
        words += f" (folder {one_line(checkout.folder)})"
    return words + (", with edits that were not committed." if checkout.edited else ".")


def study_commands(run: Run) -> list[str]:
    """Return the commands that run every cell again. That is one, unless runs were merged."""
    # What the cells choose, by the words that their commands share before and from `--`.
    groups: dict[tuple[tuple[str, ...], ...], list[tuple[str, str]]] = defaultdict(list)
    for result in (each for each in run.results if each.rerun):
        choosing = ("--repro", "--only", "--axis", "--source")
        shared, chosen, program = _split(rerun_words(run, result), choosing)
        groups[tuple(shared), tuple(program)] += chosen
    return [
        shell_command([*shared, *_flags(chosen, name_repros=len(groups) > 1), *program])
        for (shared, program), chosen in groups.items()
    ]


def rerun_instruction(commands: str) -> str:
    """Return the sentence that introduces the study's commands."""
    words = "To run the study again, install repromatrix and run this in the study's folder"
    if PLACEHOLDER in commands:
        words += f", with your checkout in place of {PLACEHOLDER}"
    return f"{words}:"


def _split(
    words: list[str], flags: tuple[str, ...]
) -> tuple[list[str], list[tuple[str, str]], list[str]]:
    """Return a command's other words; these flags and --preflight, with values; and its `-- …`."""
    end = words.index("--") if "--" in words else len(words)
    others, taken, rest = [], [], iter(words[:end])
    for word in rest:
        if word == "--preflight":
            taken.append((word, ""))
        elif word in flags:
            taken.append((word, next(rest, "")))
        else:
            others.append(word)
    return others, taken, words[end:]


def _flags(chosen: list[tuple[str, str]], *, name_repros: bool) -> Iterable[str]:
    """Yield the flags that choose at once what these pairs of a flag and its value choose."""
    values, axes = defaultdict(list), defaultdict(list)
    for flag, value in dict.fromkeys(chosen):
        values[flag].append(value)
    for axis, _, version in (value.partition("=") for value in values["--axis"]):
        axes[axis].append(version)
    values["--axis"] = [f"{axis}={','.join(versions)}" for axis, versions in axes.items()]
    for flag in ("--repro", "--axis", "--source") if name_repros else ("--axis", "--source"):
        yield from (word for value in values[flag] for word in (flag, value))
    if values["--preflight"]:
        yield "--preflight"
