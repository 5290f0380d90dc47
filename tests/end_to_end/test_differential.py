"""Generated programs get the same verdict from repromatrix as by hand, before and after an edit."""

import json
import os
import random
import subprocess
from collections import Counter
from contextlib import suppress

import pytest
import yaml

from rigs.generated import FINDERS_FOR, Case
from rigs.kernel import LISTENER, refusing, run_refusing

DOCKER = pytest.mark.docker
FIRST_SEED = int(os.environ.get("DIFFERENTIAL_SEED", "1000"))


@pytest.fixture
def host(request, index):
    """Where programs run: `venv`, `docker`, or `refused`, which is `venv` with no listener."""
    if request.param == "docker":
        request.getfixturevalue("engine")
    return request.param


def run_on(host, user):
    return run_refusing(user, LISTENER) if host == "refused" else user.run(backend=host)


def start_on(host, user, *words):
    if host == "refused":
        return user.start("run", "--backend=venv", *words, preexec_fn=refusing(LISTENER))
    return user.start("run", f"--backend={host}", *words)


def disagreements(cases, results, site, *, edited):
    for case, result in zip(cases, results, strict=True):
        assert result.repro == case.name
        truth = case.by_hand(site)
        if result.outcome != ("pass" if truth.passed else "fail"):
            yield f"{case}: {truth} by hand, but {result.outcome}: {result.reason}"
        elif truth.raised and result.error.type != truth.raised:
            yield f"{case}: {truth} by hand, but {result.reason}"
        elif edited and case.change == "unrelated" and not result.cached:
            yield f"{case}: ran again after an unrelated edit"


def write_study(user, index, seeds, host):
    """Return the cases, and a folder with their one package for the runs by hand."""
    cases = [Case(seed, user.folder / "cases", FINDERS_FOR[host]) for seed in seeds]
    version = f"{seeds[0] + 1}.0"
    index.add("lib", version)
    study = {"matrix": {"lib": [version]}, "repros": {case.name: case.repro for case in cases}}
    user.write("matrix.yaml", yaml.safe_dump(study, sort_keys=False))
    return cases, user.write("site/lib.py", "").parent


@pytest.mark.parametrize(
    ("host", "seeds"),
    [
        ("venv", range(30)),
        ("refused", range(30, 36)),
        pytest.param("docker", range(42, 54), marks=DOCKER),
    ],
    indirect=["host"],
)
def test_verdicts_agree_with_runs_by_hand(user, index, host, seeds):
    cases, site = write_study(user, index, seeds, host)
    before = run_on(host, user)
    assert list(disagreements(cases, before, site, edited=False)) == []
    for case in cases:
        case.edit()
    after = run_on(host, user)
    assert list(disagreements(cases, after, site, edited=host != "refused")) == []
    changes = {(old.outcome, new.outcome) for old, new in zip(before, after, strict=True)}
    assert {("pass", "fail"), ("fail", "pass")} <= changes


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("host", "offset", "count"),
    [("venv", 0, 500), pytest.param("docker", 500, 250, marks=DOCKER), ("refused", 750, 250)],
    indirect=["host"],
)
def test_verdicts_agree_through_index_faults_and_kills(user, index, host, offset, count):
    first = FIRST_SEED + offset
    found, counts, draw = [], Counter(), random.Random(first)
    for start in range(first, first + count, 25):
        cases, site = write_study(user, index, range(start, start + 25), host)
        name = draw.choice(["lib", f"lib-{start + 1}.0-py3-none-any.whl"])
        spoil = draw.choice([403, 404, lambda body: body[: len(body) // 2], lambda _: b"<html>"])
        index.spoilt = {name: spoil}
        with user.start("run", "--backend=venv", "--json") as process:
            out = process.communicate()[0]
        troubled = {each["outcome"] for each in json.loads(out)["results"]} if out else None
        # An index that says that it has no such package is believed, but only for that run.
        is_unknown = troubled == {"install-failed"} or process.returncode == 2
        if troubled != {"error"} and not (is_unknown and (name, spoil) == ("lib", 404)):
            found.append(f"{troubled} while the index spoilt {name}")
        counts["index faults"] += 1
        index.spoilt = {}
        for edited in (False, True):
            with start_on(host, user) as process:
                with suppress(subprocess.TimeoutExpired):
                    process.communicate(timeout=draw.uniform(0.7, 3))
                process.kill()
            counts["kills"] += process.returncode < 0
            results = run_on(host, user)
            # A run that was killed has stored some results, and so hides what ran again.
            found += disagreements(cases, results, site, edited=False)
            counts.update(result.outcome.value for result in results)
            for case in [] if edited else cases:
                case.edit()
    print(f"{len(found)} disagreements in {count} cases on {host}; {dict(counts)}")
    assert found == []
    assert counts["kills"] >= count // 25
