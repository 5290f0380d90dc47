"""Thin sessions. Flags go after `--`, as in `nox -s matrix -- --quick`."""

import argparse
import importlib.metadata
import importlib.util
import os
import re
import sys
from functools import partial
from pathlib import Path

import nox
from packaging.version import Version

# This file keeps to what Debian 12's nox and Ubuntu 22.04's Python 3.10 offer. nox's own
# `needs_version` would refuse an older nox too, but without saying what to do.
if Version(importlib.metadata.version("nox")) < Version("2022.11.21"):
    sys.exit(
        "This nox is older than 2022.11.21. Install pipx, as with `sudo apt install pipx`, "
        "and write `pipx run nox` in place of `nox`."
    )

nox.options.sessions = ["lint", "tests"]
nox.options.reuse_existing_virtualenvs = True
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def install(session: nox.Session, *groups: str) -> None:
    uv = re.findall(r'"(uv>=[^"]+)"', Path("pyproject.toml").read_text("utf-8"))[0]
    session.install(uv)
    if has_old_python(session):
        replace_python(session)
        session.install(uv)
    wanted = ["--editable", ".", *(f"--group={group}" for group in groups)]
    try:
        # uv installs in seconds what takes pip a minute, but only pip knows pip's mirrors.
        python = str(Path(session.bin, "python"))
        session.run_always("uv", "pip", "install", "--quiet", "--python", python, *wanted)
    except nox.command.CommandFailed:
        session.install("pip>=25.1")  # the first with --group
        session.install(*wanted)


def has_old_python(session: nox.Session) -> bool:
    # Ubuntu 22.04's python3.11 is a release candidate.
    is_old = "import sys; print(sys.version_info < (3, 11, 0, 'final'))"
    return "True" in str(session.run_always("python", "-c", is_old, silent=True, log=False))


def replace_python(session: nox.Session) -> None:
    """Make the session's environment again, with a Python that uv finds or downloads."""
    flags = ["--quiet", "--clear", "--seed", "--no-project", "--python=>=3.11.1"]
    try:
        session.run_always("uv", "venv", *flags, str(Path(session.bin).parent))
    except nox.command.CommandFailed:
        session.error(
            "repromatrix needs Python 3.11 or later, and uv could neither find nor download one. "
            "Install one, as with conda or pyenv, and put it on PATH."
        )


def repromatrix(session: nox.Session, *words: str) -> None:
    # Left to itself, nox mixes progress into --json, and kills a run that is still stopping.
    session.run("repromatrix", *words, stderr=None, interrupt_timeout=60)


@nox.session
def matrix(session: nox.Session) -> None:
    """Run the study in matrix.yaml, and write reports/."""
    install(session)
    repromatrix(session, "run", *session.posargs)


@nox.session
def bisect(session: nox.Session) -> None:
    """Find the release, date or commit that broke a repro."""
    install(session)
    repromatrix(session, "bisect", *session.posargs)


@nox.session
def report(session: nox.Session) -> None:
    """Write the reports again from a results.json."""
    install(session)
    repromatrix(session, "report", *session.posargs)


@nox.session
def tests(session: nox.Session) -> None:
    """The tests; `-- -m heavy` runs the long ones instead."""
    install(session, "test")
    # One more than there are cores, since many tests wait for an engine or a scheduler.
    workers = min(os.cpu_count() or 1, 3) + 1
    session.run("pytest", f"--numprocesses={workers}", "--dist=loadgroup", *session.posargs)


@nox.session
def quick(session: nox.Session) -> None:
    """The tests that install nothing and need no engine."""
    install(session, "test")
    session.run("pytest", "-m", "quick", "--numprocesses=2", *session.posargs)


@nox.session
def lint(session: nox.Session) -> None:
    """ruff on everything; mypy and the import rules on the source."""
    install(session, "lint")
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    session.run("mypy")
    session.run("lint-imports")


@nox.session
def docs(session: nox.Session) -> None:
    """Write the reference of flags and JSON documents, and matrix.schema.json, from the code."""
    install(session)
    session.run("python", "docs/generate.py")


@nox.session
def differential(session: nox.Session) -> None:
    """Compare 1,000 generated programs' verdicts with runs by hand, through faults and kills."""
    install(session, "test")
    test = "tests/end_to_end/test_differential.py"
    session.run("pytest", "-m", "heavy", "-rP", "--numprocesses=2", test, *session.posargs)


@nox.session
def planted(session: nox.Session) -> None:
    """Have `diverge` find a difference in each of 200 generated programs, and none without."""
    install(session, "test")
    test = "tests/search/diverge/test_planted.py"
    session.run("pytest", "-m", "heavy", "-rP", "--numprocesses=2", test, *session.posargs)


@nox.session
def corpus(session: nox.Session) -> None:
    """Compare `init` and `run` with plain uv and pytest, on 25 real libraries."""
    install(session, "test")
    session.run("pytest", "-m", "heavy", "--numprocesses=2", "tests/corpus", *session.posargs)


@nox.session
def recipes(session: nox.Session) -> None:
    """Resolve every jax × CUDA × Python recipe whose wheels are on the index."""
    install(session, "test")
    session.run(
        "pytest", "-m", "heavy", "-s", "tests/frameworks/jax/test_recipes.py", *session.posargs
    )


@nox.session
def gpu(session: nox.Session) -> None:
    """A short acceptance run for a host with an NVIDIA GPU."""
    flags = argparse.ArgumentParser(allow_abbrev=False, add_help=False)
    flags.add_argument("--in-env")
    existing = flags.parse_known_args(session.posargs)[0].in_env
    if existing:
        session.env["REPROMATRIX_SOURCES"] = ","  # none, so that nothing waits for a network
    if existing and importlib.util.find_spec("repromatrix"):
        program = [sys.executable, "-m", "repromatrix"]
    else:
        program = ["repromatrix"]
        if not (existing and Path(session.bin, "repromatrix").exists()):
            install(session)
    run = partial(session.run, *program, stderr=None, interrupt_timeout=60, external=True)
    run("doctor", *(["--python", existing] if existing else []))
    study = ("run", "repros/gpu-check", *session.posargs)
    try:
        run(*study, "--out=reports/gpu")
        # An older jax may fail on a healthy new card, so only these count. The store has them now.
        newest = ("--repro=gpu-check", "--repro=gpu-check-wheels")
        gate = "--fail-on=fail,timeout,flaky,install-failed,not-run,impossible"
        run(*study, *newest, gate, f"--out={session.create_tmp()}/newest", silent=True)
    finally:
        session.log("Whatever the outcome, the one file to send back is reports/gpu/results.json")


@nox.session
def bench(session: nox.Session) -> None:
    """Time repromatrix beside tox and nox, and its watching, large studies and bisections."""
    install(session, "bench", "test")
    session.run("python", "benchmarks/against_peers.py", *session.posargs)
    session.run("python", "benchmarks/searches.py")
    session.run("python", "benchmarks/scaling.py")
    session.run("python", "benchmarks/watching.py")
    session.run("python", "benchmarks/recording.py")
    session.run("python", "benchmarks/reducing.py")
    session.run("python", "benchmarks/search_on_docker.py")
