"""The kinds of program, and the ways in which they fail."""

import json

import pytest

from repromatrix.resolve.sources import open_sources
from repromatrix.settings import load_settings
from rigs.needs import need
from rigs.user_folder import outcomes

KNOWN = {"type": "ValueError", "message": "the bug"}
CASES = {
    "replaced hook": (
        "import sys; sys.excepthook = lambda *a: 0; raise ValueError('the bug')",
        True,
    ),
    "subclass": ("raise UnicodeError('it is the\\n  bug')", True),
    "cause": ("raise RuntimeError('wrapped') from ValueError('the bug')", True),
    "handled earlier": ("try: raise ValueError('the bug')\nexcept ValueError: 1 / 0", False),
    "only printed": ("print('ValueError: the bug'); raise KeyError(1)", False),
    "printed, then exit": (
        "import traceback\ntry: raise ValueError('the bug')\n"
        "except ValueError: traceback.print_exc(); raise SystemExit(1)",
        True,
    ),
    "in a child": (
        "import subprocess, sys\n"
        "subprocess.check_call([sys.executable, '-c', 'raise ValueError(\"the \" + \"bug\")'])",
        True,
    ),
    "hangs afterwards": (
        "import threading, time; threading.Thread(target=time.sleep, args=[60]).start()\n"
        "raise ValueError('the bug')",
        True,
    ),
}


@pytest.mark.parametrize(("code", "is_known"), CASES.values(), ids=CASES)
def test_the_probe_finds_the_deciding_exception(user, index, code, is_known):
    user.study(code, expect=KNOWN, timeout=3)
    assert user.one().outcome == ("reproduced" if is_known else "fail")


@pytest.mark.parametrize("python", ["3.7", "3.8", "3.13"])
@pytest.mark.registry
def test_the_probe_runs_on_old_and_new_pythons_and_imports_nothing_heavy(user, python):
    code = (
        "import sys; assert not {'json', 'typing'} & set(sys.modules); raise ValueError('the bug')"
    )
    user.study(code, {"python": python}, expect=KNOWN)
    result = user.one()
    assert (result.outcome, result.error.frame) == ("reproduced", "r.py:1")
    assert result.python.startswith(python)


@pytest.mark.registry
def test_a_missing_python_comes_from_conda_forge(user, monkeypatch):
    monkeypatch.setenv("PYENV_ROOT", "/nowhere")
    need(not open_sources(load_settings()).pythons.find("3.9"), "a PATH with no Python 3.9")
    user.study("import sys; assert 'conda-forge' in sys.version", {"python": "3.9"})
    assert user.one().outcome == "pass"


def test_a_command_never_borrows_the_hosts_python_programs(user, index):
    user.study(command=["pydoc3", "os"])
    result = user.one()
    assert (result.outcome, result.error.type) == ("fail", "CommandNotFound")


@pytest.mark.parametrize(
    ("printed", "reason"),
    [
        (["0.5", "0.1"], ""),
        (["0.5", "nan", "0.1"], "OutOfBounds: loss is not finite: nan"),
        (["inf"], "OutOfBounds: loss is not finite: inf"),
        (["7", "1"], "OutOfBounds: loss is above 5: 7"),
        ([], "MissingMetric: it never printed `metric: loss=NUMBER`"),
    ],
)
def test_a_reported_number_can_fail_a_repro(user, index, printed, reason):
    user.study(f"for n in {printed}: print('metric: loss=' + n)", bounds={"loss": {"max": 5}})
    result = user.one()
    assert (result.outcome, result.reason) == ("fail" if reason else "pass", reason)


def test_repeats_that_disagree_are_flaky(user, index):
    user.study("import os; assert int(os.environ['REPROMATRIX_SEED']) % 2 == 0", repeat=5)
    result = user.one()
    assert (result.outcome, result.failed_attempts, result.attempts) == ("flaky", 2, 5)
    assert result.reason.startswith("2 of 5")


def test_a_gpu_only_repro_on_the_cpu_is_a_control(user, index):
    user.study("", gpu_only=True, expect=KNOWN)
    result = user.one()
    assert (result.outcome, result.control) == ("pass", True)


@pytest.mark.registry
@pytest.mark.parametrize(
    ("select", "outcome", "error"),
    [
        ("ok or bug", "reproduced", "ValueError"),
        ("ok", "pass", None),
        ("skips", "fail", "NoTestsRan"),
        ("nothing", "fail", "NoTestsRan"),
    ],
)
def test_pytest_outcomes_are_recorded_and_no_tests_is_no_pass(user, select, outcome, error):
    user.write(
        "test_it.py",
        """
        import pytest
        def test_ok(): pass
        def test_bug(): raise ValueError("the bug")
        def test_skips(): pytest.skip()
        """,
    )
    user.study(command=["pytest", "-k", select], expect=KNOWN)
    result = user.one()
    assert (result.outcome, result.error and result.error.type) == (outcome, error)
    if outcome == "reproduced":
        assert result.tests == {"test_it.py::test_ok": "passed", "test_it.py::test_bug": "failed"}


@pytest.mark.registry
def test_a_test_that_starts_failing_is_a_regression_in_a_cell_that_was_already_red(user):
    user.study(command="pytest")
    for out, passes in (("old", True), ("new", False)):
        user.write("test_it.py", f"def test_a(): assert False\ndef test_b(): assert {passes}")
        user.run(out=out)
    (regression,) = user.json("diff", "old", "new", code=1)["regressions"]
    assert regression["tests"] == {"test_it.py::test_b": {"old": "passed", "new": "failed"}}


@pytest.mark.registry
def test_a_notebooks_failure_names_its_cell(user):
    sources = [
        "!pip install numpy\nimport helper",
        "# Notes",
        "%time x = 1",
        "helper.go()",
        "1 / 0",
    ]
    cells = [{"cell_type": "markdown" if s[0] == "#" else "code", "source": [s]} for s in sources]
    user.write("it.ipynb", json.dumps({"cells": cells, "nbformat": 4}, indent=1))
    user.write("helper.py", "def go(): raise ValueError('the bug')")
    user.study(script="it.ipynb", expect=KNOWN)
    result = user.one()
    assert (result.outcome, result.reason) == ("reproduced", "ValueError: the bug (in cell 4)")


def test_a_version_outside_the_declared_bounds_is_unsupported_until_tried(user, index):
    index.add_history("lib", ["", ""])
    user.study('# /// script\n# dependencies = ["lib<2"]\n# ///\nimport lib', {"lib": "*"})
    results = user.run()
    assert outcomes(results, "lib") == {"1.0": "pass", "2.0": "not-run"}
    assert results[1].reason.startswith("unsupported: r declares lib<2")
    assert outcomes(user.run(try_unsupported=True), "lib") == {"1.0": "pass", "2.0": "pass"}


def test_a_script_or_a_command_needs_no_study(user, index):
    index.add_history("lib", ["", "raise OSError('gone')"])
    index.add("extra", "1", "2017-01-01")
    user.write("train.py", "import sys, lib, extra; assert sys.argv[1:] == ['--fast']")
    flags = ("--axis", "lib=1.0,2.0", "--with", "extra", "--expect", "OSError: gone")
    for words in (
        ("train.py", *flags, "--"),
        ("--project", ".", *flags, "--", "python", "train.py"),
    ):
        document = user.json("run", *words, "--fast")
        assert [result["outcome"] for result in document["results"]] == ["pass", "reproduced"]
        assert document == json.loads((user.folder / "reports/results.json").read_text())
        (again,) = user.json(*document["results"][1]["rerun"][1:])["results"]
        assert (again["outcome"], again["cached"]) == ("reproduced", True)


def test_a_red_cell_is_diagnosed_from_the_studys_own_catalogue(user, index):
    entry = {
        "id": "ours",
        "message": "the bug",
        "cause": "Ours.",
        "remedy": "Mend it.",
        "source": "us",
    }
    user.study("raise ValueError('the bug')")
    assert user.one().diagnosis[0].id == "unknown"
    user.study("raise ValueError('the bug')", top={"diagnoses": [entry]})
    assert user.one().diagnosis[0].remedy == "Mend it."


def test_a_crash_behind_a_replaced_hook_never_passes_as_survived(user, index):
    user.study(
        f"import sys; sys.excepthook = lambda *a: 0\n{CASES['hangs afterwards'][0]}", pass_after=1
    )
    assert user.one().error.message == "the bug"


@pytest.mark.parametrize(
    ("text", "mode", "reason"),
    [
        ("#!/usr/bin/python3\nimport lib", 0o755, ""),
        ("#!/bin/sh\ntrue", 0o644, "it is not executable"),
        ("true", 0o755, "it has no #! line"),
    ],
)
def test_a_program_named_by_its_path_runs_in_the_cell_or_says_why_not(
    user, index, text, mode, reason
):
    index.add("lib", "1")
    user.write("go", text).chmod(mode)
    user.study(command="./go", requires="lib")
    result = user.one()
    assert (result.outcome, reason in result.reason) == ("fail" if reason else "pass", True)


@pytest.mark.parametrize(
    ("line", "failure"),
    [
        ("42%|###| metric: loss=nan", "OutOfBounds"),
        ("metric: loss=[nan]", "OutOfBounds"),
        ("metric: acc=0.9,loss=inf", "OutOfBounds"),
        ("metric: loss=?", "UnreadableMetric"),
        ("metric: loss=[0.1 nan]", "UnreadableMetric"),
        ("metric: loss=0.25 acc=nan", None),
        ("metric: loss = 0.25, step 3", None),
    ],
)
def test_an_untidy_number_neither_slips_past_its_bound_nor_becomes_nan(user, index, line, failure):
    user.study(f"print('metric: loss=1'); print({line!r})", bounds={"loss": "finite"})
    error = user.one().error
    assert (error and error.type) == failure


def test_expect_on_the_command_line_keeps_a_message_with_a_colon_whole(user, index):
    user.study("raise ValueError('another shape problem')")
    assert user.one(expect="Custom JVP rule: shape").outcome == "fail"


def test_a_build_that_lacks_a_compiler_is_not_run(user, index):
    said = "raise SystemExit(\"error: command 'gcc' failed: No such file or directory\")"
    index.add_source("lib", "1", build_code=said)
    user.study("", {"lib": "1"})
    result = user.one()
    assert (result.outcome, "install a compiler" in result.reason) == ("not-run", True)


def test_a_reason_goes_on_past_a_line_that_only_introduces_the_next(user, index):
    user.study(r"raise TypeError('wanted 2, but got:\n  3\nSee the manual.')")
    assert user.one().reason == "TypeError: wanted 2, but got: 3"


@pytest.mark.registry
def test_a_project_that_does_not_build_says_why_and_names_no_temporary_folder(user):
    user.write("pyproject.toml", "[project]\nname = 'mine'\nversion = '1'")
    user.write("one.py", "")
    user.write("two.py", "")
    result = user.one(project=".", command=["python", "one.py"])
    assert result.reason.startswith("Failed to build `mine`: Multiple top-level modules")
    assert result.diagnosis[0].id == "flat-layout"


@pytest.mark.parametrize("network", [False, True])
def test_a_program_with_the_network_gets_the_proxies_of_builds(user, index, monkeypatch, network):
    monkeypatch.setenv("ALL_PROXY", "http://127.0.0.1:1")
    monkeypatch.setenv("no_proxy", "127.0.0.1,localhost")
    user.study(f"import os; assert ('ALL_PROXY' in os.environ) is {network}", network=network)
    assert user.one().outcome == "pass"
