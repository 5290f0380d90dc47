import hashlib

import pytest

import repromatrix
from repromatrix.errors import InputError
from rigs.index import LoopbackIndex, wheel_bytes


@pytest.fixture
def other(index, monkeypatch):
    """A second index. It has a later `lib`, and `only`, which the main one lacks."""
    monkeypatch.setenv("REPROMATRIX_SOURCES", "index,urls")
    served = LoopbackIndex()
    index.add("lib", "1")
    index.add("dep", "1")
    served.add("lib", "9", requires=["dep"])
    served.add("dep", "9")
    served.add("only", "1", None, requires=["lib"])
    yield served
    served.close()


def test_a_further_index_serves_only_what_the_main_one_lacks(user, index, other, backend):
    index.add("top", "1", requires=["only"])
    user.study("import only", {"top": "1"}, indexes=other.url)
    result = user.one(backend=backend)
    assert (result.outcome, result.packages) == ("pass", {"top": "1", "only": "1", "lib": "1"})
    assert result.notes == [f"only 1 comes from {other.url}, which gives no date"]
    assert not [path for path in other.requests if "lib" in path]


def test_an_assigned_package_comes_from_there_alone(user, index, other):
    index.add("lib", "10")
    user.study("import lib", requires="lib", top={"indexes": {"lib": other.url}})
    assert user.one().packages == {"lib": "9", "dep": "1"}
    user.study("import lib", requires="lib")
    assert user.one().packages == {"lib": "10"}


def test_a_package_that_is_assigned_and_not_there_is_not_taken_from_elsewhere(user, index, other):
    index.add("leaf", "1")
    index.add("top", "1", requires=["leaf"])
    user.study("", requires="top", indexes=f"leaf={other.url}")
    result = user.one()
    assert result.outcome == "not-run"
    assert result.reason.endswith("which does not list it")


def test_a_release_that_is_held_back_says_how_to_get_it(user, index, other):
    user.study("", indexes=other.url)
    with pytest.raises(InputError, match="write that entry as lib=ADDRESS"):
        user.run(requires="lib==9")
    index.add("top", "1", requires=["lib==9"])
    assert "write lib=ADDRESS under `indexes`" in user.one(requires="top").reason


def test_an_axis_and_a_search_see_a_repros_further_index(user, other):
    other.add_history("lab", ["", "raise KeyError"])
    user.study("import lab", {"lab": ">=1"}, indexes=other.url)
    assert [result.outcome for result in user.run()] == ["pass", "fail"]
    found = repromatrix.bisect(package="lab", good="1.0", bad="2.0", backend="venv")
    assert found.first_bad == "2.0"


def test_a_further_indexs_dates_are_heeded(user, other):
    other.add("dated", "1", "2020-01-01")
    other.add("dated", "2", "2022-01-01")
    user.study("", requires="dated", indexes=other.url, as_of="2021-01-01")
    assert user.one().packages == {"dated": "1"}


@pytest.mark.parametrize("variable", ["REPROMATRIX_EXTRA_INDEXES", "PIP_EXTRA_INDEX_URL"])
def test_the_hosts_own_extra_index_is_used_with_its_login(user, other, monkeypatch, variable):
    other.login = "me:hunter-22"
    monkeypatch.setenv("REPROMATRIX_SOURCES", "index")
    monkeypatch.setenv(variable, other.url.replace("://", f"://{other.login}@"))
    user.study("import only", {"only": "latest"})
    done = repromatrix.run(backend="venv")
    assert (done.results[0].outcome, done.results[0].packages["lib"]) == ("pass", "1")
    assert "hunter" not in done.model_dump_json()


@pytest.mark.parametrize("assigned", ["", "only="])
def test_a_closed_index_is_not_run_and_never_asked(user, other, monkeypatch, assigned):
    monkeypatch.setenv("REPROMATRIX_SOURCES", "index")
    user.study("", requires="only", indexes=assigned + other.url)
    result = user.one()
    assert result.outcome == "not-run"
    assert result.reason.endswith("add urls to REPROMATRIX_SOURCES")
    assert other.requests == []


def test_a_place_that_is_not_needed_keeps_the_stored_lock(user, index, other, monkeypatch):
    user.study("", requires="lib")
    assert user.one().packages == {"lib": "1"}
    index.add("lib", "2")
    monkeypatch.setenv("REPROMATRIX_SOURCES", "index")
    user.study("", requires="lib", indexes=other.url)
    result = user.one()
    assert (result.cached, result.packages) == (True, {"lib": "1"})
    assert f"{other.url} is not used; add urls to REPROMATRIX_SOURCES" in result.notes


def test_a_further_index_that_is_down_is_an_error(user, other, monkeypatch):
    monkeypatch.setenv("UV_HTTP_RETRIES", "0")
    other.down = 503
    user.study("", requires="only", indexes=other.url)
    assert user.one().outcome == "error"


@pytest.mark.parametrize("kind", ["page", "folder"])
def test_find_links_serves_what_the_index_lacks_and_a_pin_that_it_lacks(user, other, kind):
    releases = (("lib", "2+cu"), ("dep", "5"), ("my_own", "1"))
    wheels = {f"{x}-{v}-py3-none-any.whl": wheel_bytes(x, v) for x, v in releases}
    other.add_page("links.html", wheels)
    for name, data in wheels.items():
        user.write(f"wheels/{name}", "").write_bytes(data)
    place = "wheels" if kind == "folder" else f"{other.root}/archive/links.html"
    user.study("import lib, my_own", requires=["lib==2+cu", "dep", "my-own"], find_links=place)
    result = user.one()
    assert (result.outcome, result.packages) == ("pass", {"lib": "2+cu", "dep": "1", "my-own": "1"})


def test_an_index_with_only_md5_is_locked_by_sha256(user, index):
    index.add("lib", "1")
    index.add_source("built", "1")
    for (file,) in index.projects.values():
        file["hashes"] = {"md5": hashlib.md5(index.files[f"files/{file['filename']}"]).hexdigest()}
    user.study("import lib, built", requires=["lib", "built"])
    done = repromatrix.run(backend="venv")
    assert done.results[0].outcome == "pass"
    wheel = index.files["files/lib-1-py3-none-any.whl"]
    assert hashlib.sha256(wheel).hexdigest() in done.text(done.results[0], "lock")


def test_a_date_gives_way_where_the_index_has_no_upload_times(user, index):
    index.add("lib", "1", None, requires=["dep"])
    index.add("dep", "1", None)
    index.add_history("dated", ["", ""])
    user.study("import lib, dep", requires="lib", as_of="2018-01-15")
    result = user.one()
    assert result.outcome == "pass"
    assert result.notes == ["the index gives no upload dates, so this resolves as of today"]
    mixed = user.one(requires="dated")
    assert mixed.packages == {"lib": "1", "dep": "1", "dated": "1.0"}
    assert "no upload dates for dep" in " ".join(mixed.notes)
