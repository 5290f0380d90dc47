"""A bad answer from the index is an error, and nothing that rests on one outlives it."""

import pytest

from rigs.index import buildable_files

WHEEL = "dep-2-py3-none-any.whl"
FAULTS = {
    "unauthorized": ("dep", 401),
    "forbidden": ("dep", 403),
    "maintenance page": ("dep", lambda _: b'<html><a href="/status">Back soon</a></html>'),
    "half an HTML page": ("dep", lambda _: b'<html><a href="dep-0.1.tar.gz">dep-0.1.tar.gz</a>'),
    "empty page": ("dep", lambda _: b""),
    "half a page": ("dep", lambda body: body[:90]),
    "half a wheel": (WHEEL, lambda body: body[:200]),
    "empty wheel": (WHEEL, lambda _: b""),
    "garbled wheel": (WHEEL, lambda body: body.replace(b"Name: dep", b"Nome: dep")),
}


@pytest.fixture
def study(user, index, own_cache, monkeypatch):
    """A failing study, which would pass with an older release of either package."""
    monkeypatch.setenv("UV_HTTP_RETRIES", "0")
    index.add("top", "1")
    index.add("top", "2", requires=["dep>=1"], code="import dep")
    index.add("dep", "1")
    index.add("dep", "2", code="1 / 0")
    user.study("import top", requires=["top"])


@pytest.mark.parametrize("fault", FAULTS)
def test_a_bad_answer_while_locking_is_an_error_and_is_not_stored(user, index, study, fault):
    index.spoilt = dict([FAULTS[fault]])
    assert user.one().outcome == "error"
    index.spoilt = {}
    result = user.one()
    assert (result.outcome, result.packages) == ("fail", {"dep": "2", "top": "2"})


@pytest.mark.parametrize("fault", [("dep", 404), FAULTS["maintenance page"], FAULTS["empty wheel"]])
def test_a_bad_answer_while_installing_is_an_error(user, index, study, own_cache, fault):
    user.cli("render")
    user.cli("gc", "--all")
    index.spoilt = dict([fault])
    assert user.one().outcome == "error"
    index.spoilt = {}
    assert user.one().outcome == "fail"


def test_a_missing_build_tool_is_an_error(user, index):
    index.add("tool", "1")
    for name, text in buildable_files("mine", "1", build_requires=["tool"]).items():
        table = '[project]\nname = "mine"\nversion = "1"\n' * (name == "pyproject.toml")
        user.write(f"repo/{name}", text + table)
    user.study(project="repo", command="python -c 'import mine'")
    index.spoilt = {"tool": 404}
    assert user.one().outcome == "error"
    index.spoilt = {}
    assert user.one().outcome == "pass"


def test_a_conflict_over_an_absent_package_holds_only_while_it_is_absent(user, index, study):
    user.study("import top", {"top": "2"})
    index.spoilt = {"dep": 404}
    assert [(x.outcome, x.cached) for x in (user.one(), user.one())] == [
        ("install-failed", False),
        ("install-failed", True),
    ]
    index.down = 503
    assert user.one().cached
    index.spoilt, index.down = {}, None
    assert user.one().outcome == "fail"


def test_a_lock_that_worked_round_an_absent_package_says_so_and_does_not_last(user, index, study):
    index.spoilt = {"dep": 404}
    result = user.one()
    assert result.notes == ["the index has no dep, so the releases that need it were passed over"]
    index.spoilt = {}
    assert user.one().packages == {"dep": "2", "top": "2"}


def test_a_release_for_a_later_python_is_not_taken_for_an_outage(user, index):
    index.add("top", "1")
    index.add("top", "2", requires=["dep"])
    index.add("top", "3", python=">=3.99")
    index.add("dep", "1", python=">=3.99")
    user.study("import top", requires=["top"])
    result = user.one()
    assert (result.packages, result.notes) == ({"top": "1"}, [])


def test_the_first_releases_conflict_from_an_outage_is_resolved_again(user, index, study, released):
    user.study("import top", {"top": "2"})
    index.spoilt = {"dep": 403}
    assert "install-failed" in released.cli("run", "--json", "--backend=venv")
    index.spoilt = {}
    assert user.one().outcome == "fail"


@pytest.mark.parametrize("fault", [404, FAULTS["maintenance page"][1]])
def test_a_bad_page_does_not_replace_the_one_that_is_kept(user, index, study, fault):
    user.study("import dep", {"dep": "latest"})
    user.run()
    index.spoilt = {"dep": fault}
    for _ in range(2):
        result = user.one()
        assert (result.cell["dep"], result.cached) == ("2", True)
        assert "index did not answer, so the releases of dep are those seen on" in result.notes[0]


def test_metadata_that_only_uv_refuses_is_not_called_a_conflict(user, index):
    index.add("gym", "1")
    index.add("gym", "2", requires=["opencv-python (>=3.) ; extra == 'all'"])
    user.study("import gym", {"gym": "2"})
    (result,) = (document := user.json("run", "--backend=venv"))["results"]
    assert result["outcome"] == "install-failed"
    assert result["reason"].startswith("uv cannot read the metadata of gym 2 (after parsing")
    assert "opencv-python (>=3.)" in document["texts"][result["files"]["log"]]
    user.study("import gym", requires=["gym"])
    assert user.one().notes == ["uv cannot read the metadata of gym 2, so it was passed over"]


@pytest.mark.parametrize("asked", ["2.0", ">=2"])
def test_an_old_page_never_proves_that_a_version_was_not_released(user, index, asked):
    index.add("lib", "1.0")
    user.study("import lib", {"lib": ["1.0"]})
    user.run()
    index.add("lib", "2.0")
    user.study("import lib", {"lib": [asked]})
    index.spoilt = {"lib": 403}
    assert "never released" not in user.cli("run", "--backend=venv", code=3).stderr
    index.spoilt = {}
    assert user.one().outcome == "pass"
