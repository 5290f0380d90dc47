from report.samples import JVP, result, run_of
from repromatrix.report.summary import Summary
from repromatrix.results import Failure


def test_failures_that_differ_in_paths_and_numbers_are_one_cause():
    failures = [Failure(type="OSError", message=f"/tmp/{n}/x has {n} rows") for n in range(39)]
    results = [result("fail", f"0.{n}", error=error) for n, error in enumerate([*failures, JVP])]
    assert [len(cause.results) for cause in Summary(run_of(*results)).causes] == [39, 1]


def test_one_error_on_two_lines_is_one_cause_unless_it_has_no_message():
    errors = [
        Failure(type="AssertionError", message=message, frame=f"bug.py:{line}")
        for message in ("too big", "")
        for line in (1, 2)
    ]
    results = [result("fail", f"0.{n}", error=error) for n, error in enumerate(errors)]
    assert [len(cause.results) for cause in Summary(run_of(*results)).causes] == [2, 1, 1]


def test_a_failure_of_an_old_python_is_not_put_down_to_the_only_release_it_can_install():
    syntax = Failure(type="TypeError", message="'type' object is not subscriptable")
    old_python = result("fail", "0.4.13", "3.8", error=syntax)
    old_jax = result("fail", "0.4.13", "3.9", error=JVP)
    causes = Summary(run_of(old_python, old_jax, result(jax="0.4.30", python="3.9"))).causes
    assert [cause.first_release for cause in causes] == [
        "Python 3.8 (no longer seen in 3.9)",
        "jax 0.4.13 (no older release passed)",
    ]


def test_a_test_that_still_fails_behind_another_error_is_not_put_down_to_python():
    results = [
        result("fail", python=python, error=Failure(type=test, message="", test=test), tests=tests)
        for python, test, tests in (
            ("3.11", "a", {"a": "failed", "b": "passed"}),
            ("3.13", "b", {"a": "failed", "b": "failed"}),
        )
    ]
    assert [cause.first_release for cause in Summary(run_of(*results)).causes] == ["", ""]


def test_a_release_is_not_named_where_the_pass_differs_in_a_setting_too():
    failing = result("fail", "0.4.13", axes={"env:X": "1"})
    [cause] = Summary(run_of(failing, result(axes={"env:X": "0"}))).causes
    assert cause.first_release == ""
