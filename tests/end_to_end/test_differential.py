"""Generated programs get the same verdict from repromatrix as by hand, before and after an edit."""

import json
import random
import subprocess
from collections import Counter
from contextlib import suppress

import pytest
import yaml

from rigs.generated import Case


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


def write_study(user, index, seeds):
    """Return the cases, and a folder with their one package for the runs by hand."""
    cases = [Case(seed, user.folder / "cases") for seed in seeds]
    version = f"{seeds[0] + 1}.0"
    index.add("lib", version)
    study = {"matrix": {"lib": [version]}, "repros": {case.name: case.repro for case in cases}}
    user.write("matrix.yaml", yaml.safe_dump(study, sort_keys=False))
    return cases, user.write("site/lib.py", "").parent


@pytest.mark.parametrize("first", [0, 30])
def test_verdicts_agree_with_runs_by_hand(user, index, first):
    cases, site = write_study(user, index, range(first, first + 30))
    before = user.run()
    assert list(disagreements(cases, before, site, edited=False)) == []
    for case in cases:
        case.edit()
    after = user.run()
    assert list(disagreements(cases, after, site, edited=True)) == []
    changes = {(old.outcome, new.outcome) for old, new in zip(before, after, strict=True)}
    assert {("pass", "fail"), ("fail", "pass")} <= changes


@pytest.mark.heavy
@pytest.mark.parametrize("first", [1000, 1500])
def test_verdicts_agree_through_index_faults_and_kills(user, index, first):
    found, counts, draw = [], Counter(), random.Random(first)
    for start in range(first, first + 500, 25):
        cases, site = write_study(user, index, range(start, start + 25))
        name = draw.choice(["lib", f"lib-{start + 1}.0-py3-none-any.whl"])
        spoil = draw.choice([403, 404, lambda body: body[: len(body) // 2], lambda _: b"<html>"])
        index.spoilt = {name: spoil}
        with user.start("run", "--backend=venv", "--json") as process:
            troubled = {each["outcome"] for each in json.loads(process.communicate()[0])["results"]}
        # An index that says that it has no such package is believed, but only for that run.
        if troubled != {"error"} and (name, spoil, troubled) != ("lib", 404, {"install-failed"}):
            found.append(f"{troubled} while the index spoilt {name}")
        counts["index faults"] += 1
        index.spoilt = {}
        for edited in (False, True):
            with user.start("run", "--backend=venv") as process:
                with suppress(subprocess.TimeoutExpired):
                    process.communicate(timeout=draw.uniform(0.7, 3))
                process.kill()
            counts["kills"] += process.returncode < 0
            results = user.run()
            # A run that was killed has stored some results, and so hides what ran again.
            found += disagreements(cases, results, site, edited=False)
            counts.update(result.outcome.value for result in results)
            for case in [] if edited else cases:
                case.edit()
    print(f"{len(found)} disagreements in 500 cases; {dict(counts)}")
    assert found == []
    assert counts["kills"] >= 20
