"""What no catalogue lists: missing names, stated versions, and texts with several failures."""

import pytest

from diagnosis.logs import KEEP_LINES, MANIFEST, captured
from repromatrix.diagnosis.catalogue import built_in_entries
from repromatrix.diagnosis.explanation import all_findings, explain_text
from repromatrix.diagnosis.stated_versions import stated_version

SITE = "/env/lib/python3.12/site-packages"


def traceback(last, source="step()", path=f"{SITE}/planner/core.py"):
    return (
        'Traceback (most recent call last):\n  File "/project/main.py", line 1, in <module>\n'
        f'    import planner\n  File "{path}", line 3, in <module>\n    {source}\n{last}\n'
    )


def first_finding(log):
    return all_findings(explain_text(log))[0]


@pytest.mark.parametrize(
    ("log", "kind", "words"),
    [
        (
            traceback(
                f"ImportError: cannot import name 'Tree' from 'sklearn.x' ({SITE}/sklearn/x.py)"
            ),
            "name",
            ["planner wants sklearn.x.Tree", "move scikit-learn back", "upgrade scikit-learn"],
        ),
        (
            traceback("ModuleNotFoundError: No module named 'gym.old'") + "\ngym==0.7.0",
            "module",
            ["gym 0.7.0 lacks", "back from 0.7.0"],
        ),
        (
            traceback("ModuleNotFoundError: No module named 'cv2'"),
            "module",
            ["Install opencv-python"],
        ),
        (
            traceback("AttributeError: lib.old was removed in lib v2.0.", path="C:\\work\\fit.py"),
            "name",
            ["fit.py wants lib.old", "Go back to lib<2.0"],
        ),
        (
            traceback(
                "TypeError: clip() got an unexpected keyword argument 'min'", "jnp.clip(x, min=0)"
            ),
            "keyword",
            ["planner wants jax.numpy.clip(min=)", "upgrade jax"],
        ),
        (
            traceback(
                "TypeError: Env.reset() got an unexpected keyword argument 'seed'",
                "e.reset(seed=1)",
            ),
            "keyword",
            ["planner calls Env.reset() with `seed`"],
        ),
        (
            traceback("AttributeError: module 'inspect' has no attribute 'getargspec'"),
            "name",
            ["which Python 3.12 lacks"],
        ),
    ],
)
def test_it_says_who_wanted_what_of_which_package(log, kind, words):
    finding = first_finding(log)
    assert finding.id == f"{kind}-missing"
    assert [each for each in words if each not in f"{finding.cause} {finding.remedy}"] == []


def test_a_name_missing_from_the_users_own_file_is_no_versions_fault():
    log = traceback("ImportError: cannot import name 'load' from 'utils' (/project/utils.py)")
    assert first_finding(log).id == "unknown"


@pytest.mark.parametrize(
    ("versions", "advised", "not_advised"),
    [
        ("I have jax 0.2.12 and jaxlib 0.1.65", "Upgrade jax", "pin jax<"),
        ("jax==0.4.30", "pin jax<0.4.24", "Releases before"),
        ("", "pin jax<0.4.24. Releases before", "Upgrade jax"),
    ],
)
def test_the_versions_in_the_text_decide_which_way_to_move(versions, advised, not_advised):
    finding = first_finding(f"{captured('key-array')}\n{versions}")
    assert advised in finding.remedy and not_advised not in finding.remedy


@pytest.mark.parametrize(
    ("text", "version"),
    [
        ("jaxlib==0.4.1\njax[cuda12]==0.4.2", "0.4.2"),
        ("jax:    0.4.30\n", "0.4.30"),
        ("JAX version: 0.3.25.", "0.3.25"),
        ("site-packages/jax-0.2.9-py3.8.egg/x.py", "0.2.9"),
        ("the latest jax (0.5.1) fails", "0.5.1"),
        ("Requirement already satisfied: jax in /e/site-packages (from a) (0.4.1)", "0.4.1"),
        ("x was removed in JAX v0.6.0", None),
        ("use jax.tree.map (jax v0.4.25 or newer)", None),
        ("jax 0.4.1, and later jax 0.5.0", None),
        ("brax 0.9.0 needs jax>=0.4.6", None),
    ],
)
def test_a_stated_version(text, version):
    assert str(stated_version("jax", text)) == str(version)


@pytest.mark.parametrize("how", ["trimmed", "crlf", "coloured", "quoted", "ci-timestamps"])
def test_several_failures_are_each_explained_in_order(how):
    first = captured("cpu-fallback") + captured("cuda-asked-of-cpu-jaxlib")
    log = KEEP_LINES[how](f"At first:\n{first}And then:\n{captured('key-array')}")
    before, after = explain_text(log)
    assert "And then" not in before.error.message and after.error.type == "AttributeError"
    assert [(x.id, x.harmless) for x in all_findings([before, after])] == [
        ("gpu-backend-absent", False),
        ("cpu-fallback-old-jax", False),
        ("jax-key-array-removed", False),
    ]


@pytest.mark.parametrize(
    "log",
    [
        "I get `KeyError: 'a'`, or with another jax\n**ValueError: b**",
        "___ test_a ___\nE   KeyError: 'a'\n___ test_b ___\nE   ValueError: b\n",
        traceback("KeyError: 'a'") * 3 + traceback("ValueError: b") + "make: *** [all] Error 1\n",
    ],
)
def test_failures_are_told_apart_however_they_are_pasted(log):
    assert [(x.error.type, x.error.message) for x in explain_text(log)] == [
        ("KeyError", "'a'"),
        ("ValueError", "b"),
    ]


@pytest.mark.parametrize("name", MANIFEST["captured"])
def test_the_output_of_one_run_keeps_its_first_cause(name):
    assert first_finding(captured(name)).id == MANIFEST["captured"][name]["findings"][0]


@pytest.mark.parametrize(
    "message",
    [
        "XlaRuntimeError: INTERNAL: Couldn't invoke ptxas --version",
        "XlaRuntimeError: BLAS operation using StreamExecutor without BLAS support",
        "AttributeError: module 'xla_client' has no attribute 'generate_pjrt_gpu_plugin_options'",
    ],
)
def test_a_cuda_failure_has_an_entry_of_its_own(message):
    assert first_finding(message).source


def test_a_project_is_mentioned_only_when_the_log_does():
    for entry in built_in_entries():
        text = f"{entry.cause} {entry.remedy} {entry.source}".lower()
        assert "flightning" not in text and "crossq" not in text, entry.id
    log = captured("flightning-jvp")
    assert "flightning" not in first_finding(log).remedy
    assert "flightning" in first_finding(f"Running flightning's example:\n{log}").remedy


@pytest.mark.parametrize(
    ("last", "source", "name", "span"),
    [
        ("ImportError: cannot import name 'old' from 'lib'", "", "lib.old", ("3.0", "6.0")),
        ("AttributeError: module 'lib' has no attribute 'new'", "", "lib.new", ("8.0", None)),
        ("AttributeError: module 'lib' has no attribute 'never'", "", "lib.never", (None, None)),
        (
            "TypeError: f() got an unexpected keyword argument 'seed'",
            "lib.f(seed=1)",
            "lib.f(seed=)",
            ("1.0", "2.0"),
        ),
    ],
)
def test_check_asks_the_published_releases(user, index, last, source, name, span):
    codes = ["def f(seed): ..."] * 2 + ["old = f = len"] * 4 + ["f = len", "new = f = len"]
    index.add_history("lib", codes)
    user.write("log", traceback(last, source, f"{SITE}/lib/user.py"))
    assert user.json("explain", "log")["name"] is None and not index.requests
    found = user.json("explain", "log", "--check")["name"]
    assert (found["package"], found["name"], found["first"], found["last"]) == ("lib", name, *span)


@pytest.mark.parametrize(("package", "first"), [("labutils", None), ("six", "2.0")])
def test_check_runs_only_a_well_known_package(user, index, package, first):
    mark = user.folder / "ran"
    code = f"open({str(mark)!r}, 'w')\nglobals()['lo' + 'ad'] = 1"
    index.add_source(package, "1.0", build_code=code if first is None else "")
    index.add(package, "2.0", code=code)
    user.write("log", f"AttributeError: module '{package}' has no attribute 'load'")
    assert user.json("explain", "log", "--check")["name"]["first"] == first
    assert mark.exists() is (first is not None)
