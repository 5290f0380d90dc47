"""Write the header from which uv builds the bad side, and the commands that run a script."""

import json
import shlex
from collections.abc import Sequence
from dataclasses import replace

from repromatrix.runner.attempt_folder import program_variables
from repromatrix.search.reduce.sides import SurveyedSide


def pins_of(side: SurveyedSide, modules: Sequence[str]) -> list[str]:
    urls = {x.name: x.url for x in side.build.lock.packages if x.url and not x.is_local}
    names = side.needed_for(modules)
    return [f"{x} @ {urls[x]}" if x in urls else f"{x}=={side.versions[x]}" for x in names]


def command_for(side: SurveyedSide, name: str, body: str, pins: Sequence[str] | None = None) -> str:
    """Return the line that runs the file on its header's packages, or on those given."""
    words = ["uv", "run", name]
    if pins is not None:
        words = ["uv", "run", "--isolated", "--no-project", f"--python={side.build.lock.minor}"]
        words += [*(f"--with={pin}" for pin in pins), "python", name]
    program = side.job.program()
    # What every attempt is given matters only to a program that asks for it.
    usual = program_variables(replace(program, variables={}, devices=1), 0)
    variables = (
        f"{key}={shlex.quote(value)}"
        for key, value in program_variables(program, 0).items()
        if key in program.variables or key not in usual or key in body
    )
    return " ".join([*variables, shlex.join([*words, *side.args])])


def with_header(body: str, bad: SurveyedSide, pins: Sequence[str], remarks: Sequence[str]) -> str:
    header = [
        "/// script",
        f'requires-python = "=={bad.build.lock.minor}.*"',
        f"dependencies = {json.dumps(list(pins))}",
        "///",
    ]
    # A blank line ends the block, which would otherwise take in the comments after it.
    blocks = (header, [" ".join(each.splitlines()) for each in remarks])
    return "\n".join([*("".join(f"# {line}\n" for line in block) for block in blocks), body])
