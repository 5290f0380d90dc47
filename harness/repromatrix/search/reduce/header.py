"""Write the header from which uv builds the bad side, and the commands that run a script."""

import json
import shlex
from collections.abc import Sequence
from dataclasses import replace

from repromatrix.resolve.environment import name_of
from repromatrix.resolve.lock import Lock
from repromatrix.runner.attempt_folder import program_variables
from repromatrix.search.reduce.problem import SideName
from repromatrix.search.reduce.sides import SurveyedSide


def pins_of(side: SurveyedSide, modules: Sequence[str]) -> list[str]:
    return [_pin(side.build.lock, name) for name in side.needed_for(modules)]


def _pin(lock: Lock, name: str) -> str:
    if url := next((x.url for x in lock.packages if x.name == name and not x.is_local), None):
        return f"{name} @ {url}"
    version = lock.versions[name]
    # Beside a find-links page, a plain == would also take a +cuda build, and prefer it.
    return f"{name}==={version}" if name in lock.links else f"{name}=={version}"


def _pages(side: SurveyedSide, pins: Sequence[str]) -> list[str]:
    """Return the find-links pages from which some of the pins came."""
    names = set(map(name_of, pins))
    return sorted({page for name, page in side.build.lock.links.items() if name in names})


def commands_for(
    side: SurveyedSide, role: SideName, script: str, body: str, pins: Sequence[str]
) -> list[str]:
    """Return the lines that run the file on a side. The header serves only the bad one."""
    lock, names = side.build.lock, set(map(name_of, pins))
    pages = [f"--find-links={page}" for page in _pages(side, pins)]
    before, words = [], ["uv", "run"]
    if from_conda := {x.name: x for x in lock.conda if x.name in names}:
        builds = (f"{x.name}={x.version}={x.build}" for x in from_conda.values())
        others = (pin for pin in pins if name_of(pin) not in from_conda)
        folder = f"./{role}-env"
        create = ["micromamba", "create", "-y", "-p", folder, "-c", "conda-forge"]
        words = [f"{folder}/bin/python"]
        before = [
            shlex.join([*create, f"python={lock.minor}", *builds]),
            shlex.join(
                ["uv", "pip", "install", f"--python={folder}", "--no-deps", *pages, *others]
            ),
        ]
    elif role == "good":
        words += ["--isolated", "--no-project", f"--python={lock.minor}", *pages]
        words += [*(f"--with={pin}" for pin in pins), "python"]
    return [*before, " ".join([*_variables(side, body), shlex.join([*words, script, *side.args])])]


def _variables(side: SurveyedSide, body: str) -> list[str]:
    program = side.job.program()
    # What every attempt is given matters only to a program that asks for it.
    usual = program_variables(replace(program, variables={}, devices=1), 0)
    return [
        f"{key}={shlex.quote(value)}"
        for key, value in program_variables(program, 0).items()
        if key in program.variables or key not in usual or key in body
    ]


def with_header(body: str, bad: SurveyedSide, pins: Sequence[str], remarks: Sequence[str]) -> str:
    header = [
        "/// script",
        f'requires-python = "=={bad.build.lock.minor}.*"',
        f"dependencies = {json.dumps(list(pins))}",
    ]
    if pages := _pages(bad, pins):
        header += ["[tool.uv]", f"find-links = {json.dumps(pages)}"]
    header.append("///")
    # A blank line ends the block, which would otherwise take in the comments after it.
    blocks = (header, [" ".join(each.splitlines()) for each in remarks])
    return "\n".join([*("".join(f"# {line}\n" for line in block) for block in blocks), body])
