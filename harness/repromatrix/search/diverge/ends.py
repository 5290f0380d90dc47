"""Read the sides of `diverge`: those that `blame` takes, and commits of a checkout."""

from dataclasses import replace
from os.path import exists

from repromatrix.search.core.ends import read_ends
from repromatrix.search.core.space import SearchSpace
from repromatrix.search.diverge.sides import Side
from repromatrix.study.flag_syntax import parse_cell


def read_sides(given: dict[str, str | None], space: SearchSpace) -> tuple[list[Side], list[str]]:
    """Return a side for each flag, and notes. A flag with no value stands for the one cell."""
    space.require_running("diverge")
    split = {flag: _split(text, flag, space) for flag, text in given.items()}
    ends = read_ends({flag: rest for flag, (rest, _) in split.items()}, space)
    sides = []
    for end, (_, revision) in zip(ends, split.values(), strict=True):
        trial = end.trial
        if revision and (repository := space.repository):
            sha = repository.git.commit(repository.checkout.folder, revision)
            trial = replace(
                trial, label=f"{trial.label} at {sha[:10]}", source=repository.check_out(sha)
            )
        sides.append(Side(trial, space))
    notes = [note for end in ends for note in end.notes]
    if len(sides) == 2 and len({side.trial.key for side in sides}) == 1:
        notes.append("the two sides are the same, so only chance can make them differ")
    return sides, notes


def _split(text: str | None, flag: str, space: SearchSpace) -> tuple[str | None, str | None]:
    """Take a commit out of a side. It stands alone, or in a cell under its source's name."""
    source = space.repro.spec.source
    if not (space.repository and source and text) or text == "-" or exists(text):
        return text, None
    if "=" not in text:
        return "", text
    revision = parse_cell(text, flag).get(source)
    rest = (each for each in text.split(",") if each.strip() != f"{source}={revision}")
    return ",".join(rest), revision
