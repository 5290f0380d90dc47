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
