"""Ask an environment to check its CUDA stack with no GPU, and read the answers."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from repromatrix.frameworks.protocol import Framework
from repromatrix.guest import GUEST
from repromatrix.results import Preflight

ANY_ORIGIN = "any"
"""NVIDIA's wheels if the environment has them, and otherwise the system's toolkit."""
TIME_LIMIT = 300
_PREFIX = "preflight: "


@dataclass(frozen=True)
class StackCheck:
    """What one framework's check found."""

    framework: str
    has_gpu_build: bool = True
    problem: str | None = None
    libraries: dict[str, str] = field(default_factory=dict)
    compiled_for: str | None = None


def python_arguments(framework: Framework, cuda: str, origin: str) -> tuple[str, ...]:
    """Return the arguments with which the environment's Python checks a framework."""
    assert framework.preflight
    sources = (path.read_text("utf-8") for path in (GUEST / "preflight.py", framework.preflight))
    return ("-c", *sources, cuda.partition(".")[0], origin)


def read_answer(framework: Framework, output: str, ending: str) -> StackCheck:
    """Read a check's output. `ending` says how it ended, for a check that did not finish."""
    said: dict[str, Any] = {"step": "starting Python"}
    for line in output.splitlines():
        if line.startswith(_PREFIX):
            said |= json.loads(line.removeprefix(_PREFIX))
    return StackCheck(
        framework.name,
        said.get("has_gpu_build", True),
        said.get("problem") if said.get("finished") else f"{said['step']} ends in {ending}",
        said.get("libraries", {}),
        said.get("compiled_for"),
    )


def conclude(answers: Sequence[StackCheck]) -> Preflight:
    """Join the answers. A CPU build beside another framework's GPU build may only load data."""
    checked = [each for each in answers if each.has_gpu_build]
    if not checked:
        names = " and ".join(each.framework for each in answers)
        return Preflight(ok=False, reason=f"only a CPU build of {names} is installed")
    libraries = {name: x for each in reversed(checked) for name, x in each.libraries.items()}
    if problems := [each.problem for each in checked if each.problem]:
        return Preflight(ok=False, reason="; ".join(problems), libraries=libraries)
    compiled_for = next((each.compiled_for for each in checked if each.compiled_for), None)
    found = ["NVIDIA's libraries load"]
    if compiled_for:
        found.append(f"a small program compiles for {compiled_for}")
    elif "ptxas" in libraries:
        found.append("ptxas runs")
    return Preflight(
        ok=True, reason=", and ".join(found), libraries=libraries, compiled_for=compiled_for
    )
