import pytest

from report.samples import DELETED, gpu, result, run_of
from repromatrix.report.compare import compare, compare_candidates, without_tests
from repromatrix.report.formats.comparison import describe
from repromatrix.results import Failure, text_key

CONTROL = result(control=True)


def kinds(old, new):
    document = compare(run_of(*old), run_of(*new)).model_dump(exclude={"uncompared"})
    return [kind for kind, found in document.items() if found]


@pytest.mark.parametrize(
    ("old", "new", "kind"),
    [
        *(("pass", bad, "regressions") for bad in ("reproduced", "fail", "timeout", "flaky")),
        ("pass", "install-failed", "regressions"),
        ("pass", "error", "host_errors"),
        ("pass", "not-run", "lost"),
        ("pass", "pass", "unchanged"),
        ("reproduced", "pass", "fixes"),
        ("reproduced", "reproduced", "unchanged"),
        ("reproduced", "timeout", "changed"),
        ("reproduced", "not-run", "lost"),
        ("error", "pass", "added"),
        ("not-run", "fail", "added"),
    ],
)
def test_each_change_of_outcome_has_one_kind(old, new, kind):
    assert kinds([result(old)], [result(new)]) == [kind]


def test_a_control_is_never_a_fix_but_can_regress():
    assert kinds([result("fail")], [CONTROL]) == ["changed"]
    assert kinds([CONTROL], [result("fail")]) == ["regressions"]


def test_a_failure_changes_with_its_signature_and_not_with_an_address():
    moved = Failure(type=DELETED.type, message=DELETED.message.replace("0x1f", "0x2e"))
    old = [result("fail", error=DELETED)]
    assert kinds(old, [result("fail", error=moved)]) == ["unchanged"]
    assert kinds(old, [result("fail", error=Failure(type="SIGSEGV", message=""))]) == ["changed"]


def test_a_published_failure_is_the_same_as_its_unredacted_self():
    failures = [Failure(type="OSError", message=f"no {home}/x") for home in ("~", "/home/bob")]
    assert kinds(*([result("fail", error=failure)] for failure in failures)) == ["unchanged"]


def test_gpu_models_are_not_compared_but_drivers_are():
    old = [result(cuda="12")]
    assert kinds(old, [result("fail", cuda="12", hardware=gpu("T4"))]) == ["lost", "added"]
    assert kinds(old, [result("install-failed", cuda="12")]) == ["regressions"]
    new = run_of(result("fail", cuda="12", hardware=gpu("NVIDIA H100", "560.1")))
    (change,) = compare(run_of(*old), new).regressions
    assert change.packages == {"GPU driver": ("550.54", "560.1")}


def test_the_description_names_the_packages_behind_a_regression():
    new = result("reproduced", packages={"jax": "0.5.0", "numpy": "2.0.0", "scipy": "1.14"})
    assert describe(compare(run_of(result()), run_of(new))).splitlines() == [
        "Regressions (1):",
        "  bug python=3.11 jax=0.5.0 cuda=cpu: pass -> reproduced",
        "    now: TypeError: Custom JVP rule must produce primal and tangent outputs",
        "    packages: numpy 1.26.4 -> 2.0.0, scipy absent -> 1.14",
        "",
        "1 regression, 0 fixes, 0 changed failures, 0 host errors, 0 unchanged.",
    ]


def test_runs_with_no_cell_in_common_say_so():
    comparison = compare(run_of(result()), run_of(result(repro="other")))
    assert "nothing was compared" in describe(comparison)
    assert comparison.exit_code == 1


PASSING, GONE = result(), result("not-run", "0.4.3")
OTHER = result(repro="other")


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ([], [], 1),
        ([GONE], [GONE], 1),
        ([PASSING], [result("not-run")], 1),
        ([PASSING], [result("error")], 3),
        # One repro has gained an axis, beside another that still compares.
        ([PASSING, OTHER], [result("fail", axes={"env:X": "1"}), OTHER], 1),
        ([PASSING, result(jax="0.4.3")], [PASSING, GONE], 1),
        ([PASSING, result(jax="0.4.3")], [PASSING, result("impossible", "0.4.3")], 1),
        ([PASSING, result("fail", "0.4.3")], [PASSING, GONE], 0),
        # The user left a cell or a repro out, or added one.
        ([PASSING, result(jax="0.4.3"), OTHER], [PASSING], 0),
        ([PASSING], [PASSING, result("fail", "0.4.3"), OTHER], 0),
    ],
)
def test_the_gate_fails_on_cells_that_it_could_not_compare(old, new, code):
    assert compare(run_of(*old), run_of(*new)).exit_code == code


def test_a_shard_leaves_to_the_others_only_what_they_can_compare():
    old, rest = run_of(PASSING, result(jax="0.4.3")), run_of(result("not-run"), GONE)
    added = run_of(result(jax="0.6.0"), shard="3/3")
    comparison = compare(old, added, rest)
    assert (comparison.exit_code, comparison.lost) == (0, [])
    assert compare(old, added, run_of(result("not-run", "0.7.0"))).exit_code == 1
    assert compare(run_of(PASSING, shard="3/3"), added, rest).exit_code == 1
    merged = compare(old, run_of(PASSING, shard="1,3/3"))
    assert merged.uncompared == ["Without shard 2/3, the run lacks 1 passing cell."]


@pytest.mark.parametrize("outcome", ["pass", "fail"])
@pytest.mark.parametrize(
    "now", [{}, {"c": "passed"}, *({"t[1]": x} for x in ("skipped", "xfailed"))]
)
def test_a_test_that_no_longer_passes_is_a_regression_unless_it_is_ignored(outcome, now):
    old = run_of(result(outcome, tests={"t[1]": "passed", "b": "skipped"}))
    new = run_of(result(outcome, tests=now))
    comparison = compare(old, new)
    assert (len(comparison.regressions), comparison.exit_code) == (1, 1)
    assert f"test t[1]: passed -> {now.get('t[1]', 'absent')}" in describe(comparison)
    assert "--ignore-test" in describe(comparison)
    codes = [compare(without_tests(old, [x]), new).exit_code for x in ("t[1]", "t*", "b")]
    assert codes == [0, 0, 1]


INDEX = "jax==0.5.0 \\\n    --hash=sha256:aa"


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (INDEX, f"{INDEX} \\\n    --hash=sha256:bb", "the same"),
        (INDEX, "", "the same versions"),
        (
            INDEX,
            "jax @ ./local/1/jax.whl \\\n    --hash=sha256:bb",
            "jax 0.5.0 from the index (sha256 aa) -> 0.5.0 from ./local/1/jax.whl (sha256 bb)",
        ),
        *(
            (f"jax @ {was}", f"jax @ {now}", f"jax 0.5.0 from {was} -> 0.5.0 from {now}")
            for was, now in [
                ("./local/1/jax", "./local/2/jax"),
                ("git+https://example.org/jax@1", "git+https://example.org/jax@2"),
            ]
        ),
    ],
)
def test_other_files_with_the_same_version_are_a_change(old, new, said):
    runs = (
        run_of(result(outcome, files={"lock": text_key(lock)}), texts=[lock])
        for outcome, lock in (("pass", old), ("fail", new))
    )
    assert f"    packages: {said}" in describe(compare(*runs)).splitlines()


def test_lowest_is_followed_when_the_floor_moves():
    old, new = result(jax="0.4.1", lowest=["jax"]), result("fail", jax="0.4.2", lowest=["jax"])
    assert kinds([old], [new]) == ["regressions"]


def test_a_test_that_has_become_flaky_regresses_in_a_cell_that_failed():
    tests = {"a": "failed", "b": "passed"}
    old, new = result("fail", tests=tests), result("fail", tests=tests, flaky_tests=["b"])
    assert kinds([old], [new]) == ["regressions"]


@pytest.mark.parametrize(("patterns", "code"), [([], 1), (["a"], 1), (["a", "b"], 0)])
def test_a_break_is_accepted_only_if_all_its_tests_are_ignored(patterns, code):
    error = Failure(type="AssertionError", message="", test="a")
    old = result(tests=dict.fromkeys("abc", "passed"))
    new = result("fail", tests={"a": "failed", "b": "failed", "c": "passed"}, error=error)
    assert compare(without_tests(run_of(old), patterns), run_of(new)).exit_code == code
    candidate = new.model_copy(update={"cell": new.cell | {"jax": "../jax"}, "files": {}})
    assert compare_candidates(without_tests(run_of(old, candidate), patterns)).exit_code == code


@pytest.mark.parametrize(
    ("outcome", "shard", "code"),
    [("fail", None, 0), ("install-failed", None, 1), ("fail", "1/2", 1)],
)
def test_the_candidates_gate_fails_on_what_it_did_not_compare(outcome, shard, code):
    run = run_of(result("fail"), result(outcome, jax="../jax"), shard=shard)
    assert compare_candidates(run).exit_code == code
