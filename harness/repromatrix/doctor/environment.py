"""`doctor`'s checks of a package list, and of an environment that exists."""

import json
import os
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

from packaging.version import Version

from repromatrix.cuda.gpus import Gpu
from repromatrix.diagnosis.catalogue import UNKNOWN, diagnose
from repromatrix.diagnosis.check import Check
from repromatrix.diagnosis.tracebacks import find_exception
from repromatrix.frameworks import FRAMEWORKS, default_framework, frameworks_among, preflight
from repromatrix.frameworks.fact_table import BadMix
from repromatrix.frameworks.protocol import Framework
from repromatrix.package_lists import PackageList, parse_package_list
from repromatrix.package_lists.installed import read_installed

_ANSWER = "repromatrix: "
_SELF_TEST = f"\nimport json\nprint({_ANSWER!r} + json.dumps(self_test()))\n"


def check_packages(listed: PackageList) -> list[Check]:
    """Find known-bad combinations in a package list, without installing anything."""
    pins = {name: Version(version) for name, version in listed.pins.items()}
    problems, frameworks = list(_cuda_majors(listed)), frameworks_among(pins)
    for framework in frameworks:
        problems += framework.check_packages(pins, listed.local_tags)
    if problems:
        return [Check("packages", "problem", finding, fix) for finding, fix in problems]
    if not frameworks:
        finding = f"no exact {' or '.join(FRAMEWORKS)} is listed"
        return [Check("packages", "note", finding, "give the output of `pip freeze`")]
    return [Check("packages", "ok", f"no known-bad mix among {len(pins)} pinned packages")]


def check_environment(python: str, gpus: Sequence[Gpu]) -> Iterator[Check]:
    """Check that an environment's packages agree, and that its frameworks use the GPU."""
    # The user's own variables stay, since they are often the trouble.
    installed = read_installed(python, "--python", isolated=False)
    frameworks = frameworks_among(installed.packages)
    if not frameworks:
        usual = default_framework()
        fix = f"install {usual.name}, or '{usual.gpu_requirement}' for a GPU"
        yield Check(usual.name, "problem", f"{python} has no {' or '.join(FRAMEWORKS)}", fix)
        return
    frozen = "".join(f"{name}=={version}\n" for name, version in installed.packages.items())
    yield from check_packages(parse_package_list(frozen, python))
    if installed.cuda:
        yield _check_stack(frameworks, installed.python, installed.cuda)
    for framework in frameworks:
        yield _check_device(framework, installed.python, gpus)


def _cuda_majors(listed: PackageList) -> Iterator[BadMix]:
    examples = {major: name for name, major in sorted(listed.cuda_by_package.items(), reverse=True)}
    if len(examples) > 1:
        sides = " beside ".join(f"CUDA {major} ({x})" for major, x in sorted(examples.items()))
        yield sides, "their files overwrite each other; reinstall with one major version"


def _check_stack(frameworks: Sequence[Framework], python: Path, cuda: str) -> Check:
    answers = []
    for framework in (each for each in frameworks if each.preflight):
        out, _ = _run(python, preflight.python_arguments(framework, cuda, preflight.ANY_ORIGIN))
        answers.append(preflight.read_answer(framework, out, "a crash or a hang"))
    found = preflight.conclude(answers)
    if found.ok:
        versions = ", ".join(f"{name} {x}" for name, x in sorted(found.libraries.items()))
        return Check("stack", "ok", f"{found.reason} ({versions})")
    fix = f"mend that, or reinstall '{frameworks[0].gpu_requirement}'"
    return Check("stack", "problem", found.reason, fix)


def _check_device(framework: Framework, python: Path, gpus: Sequence[Gpu]) -> Check:
    name = framework.name
    device, log = _self_test(framework, python)
    failure = find_exception(log)
    cause = diagnose(failure, log)[0]
    known_fix = None if cause == UNKNOWN else f"{cause.cause} {cause.remedy}"
    if not device:
        opening = failure and failure.message.strip().partition("\n")[0]
        what = f"{failure.type}: {opening}" if failure else "it crashed or hung"
        fix = known_fix or f"mend the packages above, or reinstall {name}"
        return Check(name, "problem", f"a small computation fails ({what})", fix)
    platform, model = device
    if platform != "cpu":
        return Check(name, "ok", f"it computes on the {model}")
    if gpus:
        fix = known_fix or f"install '{framework.gpu_requirement}' there"
        return Check(name, "problem", f"it computes on the CPU, beside the {gpus[0].name}", fix)
    return Check(name, "ok", "it computes on the CPU; this host shows no GPU")


def _self_test(framework: Framework, python: Path) -> tuple[list[str], str]:
    """Return the device's platform and model, if the computation ended, and its error output."""
    out, err = _run(python, ["-c", framework.guest.read_text("utf-8") + _SELF_TEST])
    _, answered, answer = out.rpartition(_ANSWER)
    return json.loads(answer.partition("\n")[0]) if answered else [], err


def _run(python: Path, arguments: Sequence[str]) -> tuple[str, str]:
    """Return a program's output and error output, even if it crashes or hangs."""
    env = {"PYTHONFAULTHANDLER": "1"} | os.environ
    try:
        done = subprocess.run([python, *arguments], env=env, capture_output=True, timeout=180)
        out, err = done.stdout, done.stderr
    except subprocess.TimeoutExpired as hung:
        out, err = hung.stdout or b"", hung.stderr or b""
    return out.decode(errors="replace"), err.decode(errors="replace")
