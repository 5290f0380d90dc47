import pytest

from report.samples import DELETED, gpu, result, run_of
from repromatrix.report.compare import as_document, compare, describe
from repromatrix.results import Failure

CONTROL = result(control=True)


def kinds(old, new):
    return [
        kind for kind, found in as_document(compare(run_of(*old), run_of(*new))).items() if found
    ]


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
