import json

import pytest

from repromatrix.diagnosis.signature import failed_build_of, failure_of
from repromatrix.problems import BuildFailed, Conflict, GitFailed, SourceClosed, UnreadableMetadata
from repromatrix.report.document import dump_run, load_run
from repromatrix.resolve.uv_output import blame_failure
from repromatrix.store.entries import InstallFailure

NO_SOLUTION = "error: No solution found when resolving dependencies\n  cause: "
THEREFORE = ", we can conclude that your requirements are unsatisfiable."
BUILD = """error: Failed to build `old-lib==1.0`
  cause: The build backend returned an error
  cause: Call to `backend.build_wheel` failed (exit status: 1)

    [stderr]
    ValueError: no compiler flags
"""
UNREADABLE = f"{NO_SOLUTION}Because gym==2 has invalid metadata and you require gym==2{THEREFORE}"


@pytest.mark.parametrize(
    ("explanation", "packages", "depended_on", "absent"),
    [
        ("a==1 depends on b-c>=2 and you require b-c<2", "a b-c", "b-c", ""),
        (
            "a[x]==1 depends on b{sys_platform == 'linux'}==2.1 and "
            "all versions of c depend on b<2",
            *("a b c", "b", ""),
        ),
        (
            "gone was not found in the package registry and a==1 depends on gone",
            *("a gone", "gone", "gone"),
        ),
        ("only a<=1 is available and you require a>1", "a", "", ""),
        ("there is no version of a==1.0rc1 and you require a==1.0rc1", "a", "", ""),
        (
            "the current Python version (3.8.1) does not satisfy Python>=3.9 and a==1 depends on "
            "Python>=3.9",
            *("a python", "", ""),
        ),
    ],
)
def test_a_conflict_names_its_packages_and_no_other_word(
    explanation, packages, depended_on, absent
):
    problem = blame_failure(f"{NO_SOLUTION}Because {explanation}{THEREFORE}").problem
    assert isinstance(problem, Conflict)
    found = [problem.packages, problem.depended_on, problem.absent]
    assert list(map(" ".join, found)) == [packages, depended_on, absent]
    assert problem.cause.startswith("Because ")


def test_a_package_beyond_the_end_of_a_long_explanation_is_named():
    chain = " and ".join(f"p{n}==1 depends on p{n + 1}==1" for n in range(100))
    problem = blame_failure(f"{NO_SOLUTION}Because {chain}{THEREFORE}").problem
    assert ("p100" in problem.packages, "p100" in problem.cause) == (True, False)


def test_other_failures_have_their_own_types():
    build, unreadable = blame_failure(BUILD).problem, blame_failure(UNREADABLE).problem
    assert isinstance(build, BuildFailed)
    assert (build.package, build.version) == ("old-lib", "1.0")
    assert build.message == "ValueError: no compiler flags"
    assert isinstance(unreadable, UnreadableMetadata)
    assert (unreadable.package, unreadable.version) == ("gym", "2")
    git = "error: Git operation failed for `git+https://host.invalid/a`\nfatal: "
    assert isinstance(blame_failure(git + "not found").problem, GitFailed)
    assert isinstance(blame_failure(git + "transport 'https' not allowed").problem, SourceClosed)


@pytest.mark.parametrize(
    "log", [BUILD, UNREADABLE, f"{NO_SOLUTION}Because a==1 depends on b>1{THEREFORE}"]
)
def test_a_failure_that_was_stored_as_a_sentence_gets_its_problem(log):
    error = blame_failure(log)
    old = InstallFailure.model_validate_json(json.dumps({"reason": str(error), "log": log}))
    assert (type(old.problem), old.problem.packages) == (
        type(error.problem),
        error.problem.packages,
    )
    assert str(old.problem) == str(error)
    assert InstallFailure.model_validate_json(old.model_dump_json()) == old


def test_an_old_results_file_still_shows_which_build_failed(tmp_path):
    reason = str(blame_failure(BUILD))
    result = {"repro": "r", "cell": {}, "outcome": "install-failed", "reason": reason}
    (tmp_path / "results.json").write_text(json.dumps({"format": 1, "results": [result]}))
    run = load_run(tmp_path)
    assert failed_build_of(run.results[0]) == ("old-lib", "1.0")
    assert failure_of(run.results[0]).message == "old-lib: ValueError: no compiler flags"
    (tmp_path / "results.json").write_text(dump_run(run))
    assert load_run(tmp_path) == run
