"""Requirements from git, and from files and folders on this machine."""

import subprocess
from contextlib import closing
from dataclasses import replace

import pytest

import repromatrix
from repromatrix.errors import InputError, UnavailableError
from repromatrix.resolve.addresses import read_address
from repromatrix.resolve.direct import named_requirement
from repromatrix.resolve.sources import open_sources
from repromatrix.settings import load_settings
from repromatrix.study import repro as repros
from rigs.index import LoopbackIndex, buildable_files, wheel_bytes

WHEEL = "tool-1-py3-none-any.whl"


def write_folder(user, folder, files):
    for name, text in files.items():
        user.write(f"{folder}/{name}", text)


def write_wheel(user, name=WHEEL, **options):
    path = user.write(name, "")
    path.write_bytes(wheel_bytes("tool", "1", **options))
    return path


def published(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return b"".join(path.read_bytes() for path in files).decode(errors="replace")


@pytest.fixture(
    params=["venv", pytest.param("docker", marks=[pytest.mark.docker, pytest.mark.heavy])]
)
def backend(request):
    """An image that builds a package first installs a compiler, which takes minutes."""
    if request.param == "docker":
        request.getfixturevalue("engine")
    return request.param


@pytest.fixture
def repository(user, index, monkeypatch):
    """Commit a package called lib, and return its URL on loopback and the commit."""
    monkeypatch.setenv("REPROMATRIX_SOURCES", "index,git")
    index.add("dep", "1")

    def commit(version):
        sha = user.commit("../lib", buildable_files("lib", version, requires=["dep"]))
        return index.add_repository("lib", user.folder.parent / "lib"), sha

    return commit


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        ("git+git://example.org/r.git@v1#egg=r", "git+https://example.org/r.git@v1"),
        ("git+git@example.org:a/r.git", "git+ssh://git@example.org/a/r.git"),
        ("r[a, b]@git+ssh://git@example.org/r", "r[a,b] @ git+ssh://git@example.org/r"),
        ("git+https://h/r#egg=r&subdirectory=s", "git+https://h/r#subdirectory=s"),
        ("./my lib[a]; os_name=='posix'", './my lib[a] ; os_name == "posix"'),
        (WHEEL, WHEEL),
        ("flax>=0.8; platform_version == 'a/b'", "None"),
    ],
)
def test_an_address_is_read(typed, read):
    assert str(read_address(typed)) == read


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ({"requires": "./none"}, "--with: './none' is not on this machine"),
        ({"requires": "."}, "has no pyproject.toml or setup.py"),
        ({"requires": "./needs.txt"}, "or with -r"),
        ({"requires": "hg+https://me:secret@example.org/r"}, "'hg.https://example.org/r' is not"),
        ({"requires": "git+https://example.org/r --pre"}, "holds more than a requirement"),
        ({"override": "git+https://example.org/r"}, "needs a name"),
    ],
)
def test_a_useless_address_is_refused(user, flag, message):
    user.study("")
    user.write("needs.txt", "")
    with pytest.raises(InputError, match=message):
        user.run(**flag)


def test_a_git_requirement_keeps_its_commit_until_refreshed(user, repository, backend):
    url, first = repository("1")
    user.study("import lib, dep; print('has', lib.VERSION)", requires=[f"{url}@main"])
    done = repromatrix.run(backend=backend)
    assert (done.results[0].outcome, done.results[0].packages) == ("pass", {"lib": "1", "dep": "1"})
    assert f"lib @ {url}@{first}\n" in done.text(done.results[0], "lock")
    repository("2")
    again = repromatrix.run(backend="venv", force=True)
    assert "has 1" in again.text(again.results[0], "log")
    assert user.one(refresh=True).packages["lib"] == "2"


@pytest.mark.parametrize("named_by", ["requires", "project"])
def test_closed_git_is_not_run_and_never_asked(user, index, repository, monkeypatch, named_by):
    wanted = f"lib @ {repository('1')[0]}"
    write_folder(user, "own", buildable_files("own", "1", requires=[wanted]))
    user.study("import lib", **{named_by: wanted if named_by == "requires" else "own"})
    monkeypatch.setenv("REPROMATRIX_SOURCES", "index")
    result = user.one()
    assert result.outcome == "not-run"
    assert result.reason.endswith("must be fetched; add git to REPROMATRIX_SOURCES")
    assert not [path for path in index.requests if path.startswith("git/")]
    monkeypatch.setenv("REPROMATRIX_SOURCES", "index,git")
    assert user.one().outcome == "pass"
    monkeypatch.setenv("REPROMATRIX_SOURCES", "index")
    assert user.one().cached


def test_an_archive_comes_under_the_source_of_its_host(user, index):
    with closing(LoopbackIndex()) as other:
        other.add("tool", "1")
        user.study("import tool", requires=f"tool @ {other.root}/files/{WHEEL}")
        result = user.one()
        assert (result.outcome, other.requests) == ("not-run", [])
    assert result.reason.endswith("add urls to REPROMATRIX_SOURCES")


def test_a_wrong_branch_and_a_silent_host_are_told_apart(user, index, repository):
    url, _ = repository("1")
    user.study("")
    wrong, silent = user.one(requires=f"lib @ {url}@mian"), user.one(requires=f"lib @ {url}-gone")
    assert wrong.outcome == "install-failed"
    assert "names no branch, tag or commit" in wrong.reason
    assert silent.outcome == "error"
    assert "could not be fetched" in silent.reason


def test_a_repositorys_credentials_are_used_and_never_shown(user, index, repository, monkeypatch):
    url = repository("1")[0].replace("://", "://me:hunter-22@")
    index.login = "me:hunter-22"
    monkeypatch.setenv("REPROMATRIX_INDEX", index.url.replace("://", f"://{index.login}@"))
    user.study("import lib")
    done = repromatrix.run(backend="venv", requires=url, out="reports")
    assert done.results[0].outcome == "pass"
    assert "hunter" not in done.model_dump_json() + published(user.folder / "reports")


@pytest.mark.parametrize("kind", ["wheel", "folder"])
def test_an_edit_to_a_local_package_is_noticed(user, index, kind):
    index.add("dep", "1")

    def write(**options):
        if kind == "wheel":
            write_wheel(user, f"my tools/{WHEEL}", **options)
            return
        marks = "open('built-here', 'w')"
        write_folder(user, "my tools", buildable_files("tool", "1", build_code=marks, **options))

    write()
    user.study("import tool", requires=f"./my tools/{WHEEL}" if kind == "wheel" else "./my tools")
    first = user.one()
    assert (first.outcome, first.packages) == ("pass", {"tool": "1"})
    assert user.one().cached
    write(code="raise KeyError", requires=["dep"])
    edited = user.one()
    assert (edited.error.type, edited.packages) == ("KeyError", {"tool": "1", "dep": "1"})
    write(requires=["none"])
    conflict = repromatrix.run(backend="venv")
    assert conflict.results[0].outcome == "install-failed"
    assert user.folder.as_uri() not in conflict.model_dump_json()
    write()
    assert user.one().cached
    assert not (user.folder / "my tools/built-here").exists()


@pytest.mark.parametrize("place", ["outside", "inside"])
def test_a_project_may_depend_on_a_local_wheel(user, index, place):
    name = f"own/{WHEEL}" if place == "inside" else WHEEL
    wheel = write_wheel(user, name)
    files = buildable_files("own", "1", requires=[f"tool @ {wheel.as_uri()}"])
    if place == "inside":
        files["backend.py"] += f"""
def prepare_metadata_for_build_wheel(folder, config_settings=None):
    import pathlib
    (info := pathlib.Path(folder, "own-1.dist-info")).mkdir()
    needs = "Requires-Dist: tool @ " + pathlib.Path("{WHEEL}").absolute().as_uri()
    (info / "METADATA").write_text("Metadata-Version: 2.1\\nName: own\\nVersion: 1\\n" + needs)
    return info.name
"""
    write_folder(user, "own", files)
    user.study("import own, tool", project="own")
    assert user.one().outcome == "pass"
    write_wheel(user, name, code="raise KeyError")
    assert user.one().error.type == "KeyError"
    wheel.unlink()
    gone = user.one()
    assert (gone.outcome, gone.reason) == (
        "not-run",
        f"it depends on {WHEEL}, which is not on this machine",
    )


def test_a_folder_that_another_also_names_is_installed_once(user, index):
    write_folder(user, "a", buildable_files("a", "1"))
    needs = f"a @ {(user.folder / 'a').as_uri()}"
    write_folder(user, "b", buildable_files("b", "2", requires=[needs]))
    user.study("import a, b", requires=["./a", "b @ ./b"])
    result = user.one()
    assert (result.outcome, result.packages) == ("pass", {"a": "1", "b": "2"})


def test_local_packages_are_exported_and_no_path_is_published(user, index, backend, tmp_path):
    index.add("dep", "1")
    wheel = write_wheel(user, f"../private/{WHEEL}", requires=["dep"])
    write_folder(user, "../private/a", buildable_files("a", "1") | {".env": "KEY=1"})
    files = {f"sub/{name}": text for name, text in buildable_files("b", "1").items()}
    user.commit("../private/repo", files)
    git = f"git+{(tmp_path / 'private/repo').as_uri()}#subdirectory=sub"
    user.study("import a, b, tool; print('all', 'here')", requires=[git, "../private/a"])
    flags = ("--backend", backend, "--with", wheel.resolve())
    (result,) = user.json("run", *flags)["results"]
    assert result["outcome"] == "pass"
    export = user.json("export", *flags)
    assert [name.rpartition("/")[2] for name in export["left_out"]] == [".env"]
    assert str(tmp_path) not in published(user.folder / "reports") + published(
        user.folder / "export"
    )
    (tmp_path / "private").rename(tmp_path / "moved")
    variables = (f"UV_DEFAULT_INDEX={index.url}", f"UV_CACHE_DIR={tmp_path}/uv")
    ran = subprocess.run(["env", *variables, "export/run.sh"], capture_output=True, text=True)
    assert ran.stdout == "all here\n", ran.stderr


def test_a_lists_address_is_installed_or_else_left_out(user, index, repository, monkeypatch):
    url, _ = repository("1")
    found = {"direct": (url, (user.folder / "gone").as_uri(), user.folder.as_uri())}
    read = repros.read_package_list
    monkeypatch.setattr(repros, "read_package_list", lambda path: replace(read(path), **found))
    user.write("needs.txt", "dep")
    user.study("import dep", requirements="needs.txt", project=".")
    result = user.one()
    assert result.packages == {"dep": "1", "lib": "1"}
    assert result.departures == ["a listed requirement is left out: gone is not on this machine"]
    monkeypatch.setenv("REPROMATRIX_SOURCES", "index")
    result = user.one()
    assert (result.outcome, result.packages) == ("pass", {"dep": "1"})
    assert result.departures[0].endswith("add git to REPROMATRIX_SOURCES")


def test_an_entry_is_named_or_says_why_it_cannot_be_used(user, index, repository):
    url, _ = repository("1")
    sources = open_sources(load_settings())
    assert named_requirement(f"{url}#egg=other", sources) == f"lib @ {url}"
    assert named_requirement(f"other[a] @ {url}", sources) == f"lib[a] @ {url}"
    wheel = f"{index.root}/files/{WHEEL}"
    assert named_requirement(wheel, sources) == f"tool @ {wheel}"
    with pytest.raises(UnavailableError, match="add urls to REPROMATRIX_SOURCES"):
        named_requirement(f"http://127.0.0.1:9/{WHEEL}", sources)
    with pytest.raises(UnavailableError, match="add jax-archive to REPROMATRIX_SOURCES"):
        named_requirement(f"{sources.settings.jax_archive}/{WHEEL}", sources)
