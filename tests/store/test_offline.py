"""With no network, a study whose results are stored still reports them."""

import shutil

import pytest

import repromatrix
from rigs.index import wheel_bytes


@pytest.fixture
def stored(user, index, own_cache):
    index.add_history("lib", ["", "", "1 / 0"])
    index.add("lib", "0.5", python=">=3.99")
    user.study("import lib", {"lib": ["0.5", "1.*", "latest"]})
    assert [result.outcome for result in user.run()] == ["impossible", "pass", "fail"]


def seen(results):
    return [(result.outcome, result.cached) for result in results]


@pytest.mark.parametrize("cache", ["kept", "gone"])
@pytest.mark.parametrize("network", ["closed", "down", "another index"])
def test_stored_results_are_reported(user, index, stored, own_cache, monkeypatch, network, cache):
    if cache == "gone":
        shutil.rmtree(own_cache)
    if network == "closed":
        monkeypatch.setenv("REPROMATRIX_SOURCES", "git")
    elif network == "another index":
        monkeypatch.setenv("REPROMATRIX_INDEX", f"{index.root}/elsewhere/")
    index.down = 503
    index.requests.clear()
    assert seen(user.run()) == [("impossible", False), ("pass", True), ("fail", True)]
    assert not index.requests or network != "closed"


@pytest.mark.parametrize("change", ["an edit", "force", "refresh"])
def test_a_closed_index_is_never_asked_for_what_is_not_stored(
    user, index, stored, monkeypatch, change
):
    monkeypatch.setenv("REPROMATRIX_SOURCES", "git")
    index.requests.clear()
    if change == "an edit":
        user.write("r.py", "import lib  # edited")
    result = user.one(only="lib=1.0", force=change == "force", refresh=change == "refresh")
    assert (result.outcome, "add index to" in result.reason) == ("not-run", True)
    assert not index.requests


def test_a_stored_search_is_answered_with_the_index_closed(user, index, stored, monkeypatch):
    first = repromatrix.bisect(good="1.0", backend="venv")
    monkeypatch.setenv("REPROMATRIX_SOURCES", "git")
    index.requests.clear()
    again = repromatrix.bisect(good="1.0", backend="venv")
    assert (again.first_bad, again.exact, again.summary) == ("3.0", True, first.summary)
    assert not index.requests


def test_a_result_whose_jaxlib_came_from_a_source_that_is_now_closed(user, index, monkeypatch):
    index.add("jax", "0.4.20", "2023-11-02")
    index.add("jaxlib", "0.4.21", "2023-12-04")
    wheel = {"nocuda/jaxlib-0.4.20-py3-none-any.whl": wheel_bytes("jaxlib", "0.4.20")}
    index.add_page("jax_releases.html", wheel)
    monkeypatch.setenv("REPROMATRIX_JAX_ARCHIVE", f"{index.root}/archive")
    monkeypatch.setenv("REPROMATRIX_SOURCES", "index,jax-archive")
    user.study("import jaxlib", {"jax": "0.4.20"})
    assert seen(user.run()) == [("pass", False)]
    monkeypatch.setenv("REPROMATRIX_SOURCES", "index")
    assert seen(user.run()) == [("pass", True)]
    assert seen(user.run(force=True)) == [("not-run", False)]
