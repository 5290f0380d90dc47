import json

import pytest
from packaging.version import Version

import repromatrix
from repromatrix.diagnosis.signature import signature
from repromatrix.inputs.checkouts import Checkout
from repromatrix.inputs.git import Git
from repromatrix.results import Failure
from repromatrix.search.bisect.commit import changelog
from repromatrix.search.bisect.commit.repository import folder_of, tag_of
from repromatrix.search.core.space import CommitSource
from repromatrix.system.process import Stop
from rigs import index as index_rig
from rigs.index import buildable_files

WORKS, BROKEN = "def old_name(): pass", "gone = 1"
ENDS = ("--package=lib", "--good=1.0", "--bad=2.0", "--backend=venv")
XLA = "a" * 40, "b" * 40


@pytest.fixture
def bisect(user, index):
    user.write("r.py", "from lib import old_name")
    usual = {"package": "lib", "good": "1.0", "bad": "2.0", "backend": "venv", "commit": "up"}
    return lambda **options: repromatrix.bisect("r.py", **usual | options)


def commit(user, code=None, tag=None, file="src/lib/__init__.py", **others):
    sha = user.commit("up", ({} if code is None else {file: code}) | others)
    if tag:
        user.git("up", "tag", tag)
    return sha


def line(user, codes, tags=("v1.0", "v2.0"), **options):
    """Commits in a row, the first and the last of them tagged."""
    names = [tags[0], *[None] * (len(codes) - 2), tags[1]]
    return [commit(user, code, tag, **options) for code, tag in zip(codes, names, strict=True)]


def source(user):
    return CommitSource(Checkout(user.folder / "up"), Git(user.folder, Stop()), None)


def test_the_metadata_leads_to_the_commit_and_its_changelog(user, index, bisect, monkeypatch):
    # 1.0 is cut on a branch that is never merged, and the guilty commit comes in by a merge.
    commit(user, WORKS)
    user.git("up", "switch", "--create", "stable")
    commit(user, f"{WORKS}  # a backport", "rel_1_0")
    user.git("up", "switch", "--create", "side", "main")
    commit(user, BROKEN)
    user.git("up", "commit", "--amend", "--message", "Drop <b>old_name</b> *now*")
    guilty = user.git("up", "rev-parse", "HEAD")
    commit(user, f"{BROKEN}  # tidied")
    user.git("up", "switch", "main")
    user.git("up", "merge", "--no-ff", "--no-edit", "side")
    notes = "## 2.0\n- Fast lib.\n- Removed `old_name`,\n  <i>at last</i>.\n## 1.0\n- `old_name`"
    commit(user, tag="rel_2_0", **{"CHANGES.md": notes})
    url = index.add_repository("up", user.folder / "up").removeprefix("git+")
    monkeypatch.setitem(index_rig.LINKS, "Source Code", url)
    index.add_history("lib", [WORKS, BROKEN])

    closed = user.json("bisect", "r.py", *ENDS, "--commit")
    assert (closed["first_bad"], closed["commit"]) == ("2.0", None)
    assert "add git to REPROMATRIX_SOURCES" in closed["summary"]
    assert not [path for path in index.requests if "/git/" in str(path)]

    monkeypatch.setenv("REPROMATRIX_SOURCES", "index,git")
    found = json.loads(user.cli("bisect", "--commit", "r.py", *ENDS, "--json").stdout)
    assert found["commit"] == {"id": guilty, "subject": "Drop <b>old_name</b> *now*", "url": None}
    assert found["changelog"] == ["Removed `old_name`, <i>at last</i>."]
    report = (user.folder / "reports/bisect-r.md").read_text()
    assert f"{guilty[:10]} Drop &lt;b&gt;" in report
    assert "&lt;i&gt;at last" in report


@pytest.mark.heavy
def test_a_fix_is_found_in_a_clone_that_stays_as_it_was(user, index, bisect):
    index.add_history("lib", [BROKEN, WORKS])
    packaging = {"python/pyproject.toml": '[project]\nname = "lib"\n'}
    shas = line(user, [BROKEN, BROKEN, WORKS, WORKS], file="python/lib.py", **packaging)
    user.git("up", "remote", "add", "origin", "git@github.com:owner/lib.git")
    user.write("up/python/lib.py", "uncommitted = True")

    def clone():
        return {x: x.read_bytes() for x in (user.folder / "up").rglob("*") if x.is_file()}

    before, stopped = clone(), bisect(good="2.0", bad="1.0", max_attempts=11, jobs=1)
    assert (stopped.answered, stopped.stopped_by, stopped.commit) == (True, "budget", None)
    assert "The commit is not yet found" in stopped.summary
    answer = bisect(good="2.0", bad="1.0")
    assert answer.commit.url == f"https://github.com/owner/lib/commit/{shas[2]}"
    assert f"The fix is {shas[2][:10]}." in answer.as_text()
    assert clone() == before


def test_tags_that_do_not_behave_as_the_releases_blame_nothing(user, index, bisect):
    index.add_history("lib", [WORKS, BROKEN])
    line(user, [WORKS, BROKEN, WORKS])
    answer = bisect()
    assert (answer.first_bad, answer.commit, answer.exit_code) == ("2.0", None, 0)
    assert "No commit is named: the tag of lib" in answer.summary


@pytest.mark.docker
def test_commits_run_in_containers_too(user, index, bisect, engine):
    index.add_history("lib", [WORKS, BROKEN])
    shas = line(user, [WORKS, f"{WORKS}  # tidied", BROKEN, f"{BROKEN}  # tidied"])
    answer = bisect(backend="docker")
    assert answer.commit and answer.commit.id == shas[2], answer.summary


def test_a_failure_by_chance_is_followed_to_its_commit(user, index, bisect):
    steady, flaky = "RATE = 0", "RATE = 0.5"
    index.add_history("lib", [steady, flaky])
    codes = [steady, steady, flaky, flaky, flaky, flaky]
    shas = line(user, [f"{code}\nVERSION = 'commit {at}'" for at, code in enumerate(codes)])
    chance = "random.Random(lib.VERSION + os.environ['REPROMATRIX_SEED']).random()"
    user.write("r.py", f"import lib, os, random\nassert {chance} >= lib.RATE")
    answer = bisect(flaky=True, jobs=2)
    assert answer.commit and answer.commit.id == shas[2], answer.summary


def jax_commit(user, version, minimum, code="", tag=None, xla=XLA[0]):
    files = {
        "jax/version.py": f"_version = \"{version}\"\n_minimum_jaxlib_version = '{minimum}'\n",
        "third_party/xla/revision.bzl": f'XLA_COMMIT = "{xla}"\n',
    }
    refusal = f"import jaxlib\nassert {minimum!r} <= jaxlib.VERSION <= {version!r}, 'refused'\n"
    return commit(user, refusal + code, tag, "jax/__init__.py", **files)


@pytest.mark.parametrize(
    "where",
    [
        "compiled",
        pytest.param("python", marks=pytest.mark.heavy),
        pytest.param("both", marks=pytest.mark.heavy),
    ],
)
def test_jax_runs_on_a_jaxlib_that_each_commit_accepts(user, index, bisect, where):
    on_new = "assert jaxlib.VERSION == '0.5.0', 'wrong'"
    bug = "assert 0, 'wrong'" if where == "python" else on_new
    before = bug if where == "compiled" else ""
    for version, code, day in (("0.5.0", before, "2025-01-01"), ("0.5.1", bug, "2025-02-01")):
        index.add("jaxlib", version, day)
        index.add("jax", version, day, code=f"import jaxlib\n{code}", requires=["jaxlib"])
    jax_commit(user, "0.5.0", "0.5.0", before, "jax-v0.5.0")
    jax_commit(user, "0.5.1", "0.5.0", before)
    guilty = jax_commit(user, "0.5.1", "0.5.0", bug)
    jax_commit(user, "0.5.1", "0.5.0", bug)
    jax_commit(user, "0.5.1", "0.5.1", bug, "jax-v0.5.1", XLA[1])
    user.write("r.py", "import jax")
    answer = bisect(package="jax", good="0.5.0", bad="0.5.1")
    assert not [x for x in answer.confirmations if "refused" in x.reason]
    if where == "compiled":
        assert (answer.commit, answer.compiled.first_bad) == (None, "0.5.1")
        assert f"https://github.com/openxla/xla/compare/{XLA[0]}...{XLA[1]}" in answer.as_text()
    else:
        assert (answer.commit.id, answer.compiled) == (guilty, None)
        assert ("it shows only on jaxlib 0.5.1" in answer.notes) == (where == "both")


@pytest.mark.heavy
def test_commits_that_need_their_build_are_installed(user, index, bisect):
    index.add_history("lib", [WORKS, BROKEN])
    shas = []
    for code, tag in ((WORKS, "lib==1.0"), (WORKS, None), (BROKEN, None), (BROKEN, "lib==2.0")):
        files = buildable_files("lib", "1.5", code)
        files["pyproject.toml"] += '[project]\nname = "lib"\nversion = "1.5"\n'
        shas.append(commit(user, tag=tag, **{f"sub/{name}": x for name, x in files.items()}))
    assert bisect().commit.id == shas[2]


@pytest.mark.heavy
def test_a_commit_that_moves_the_package_is_not_blamed_for_the_release(user, index, bisect):
    index.add_history("lib", [WORKS, BROKEN])
    commit(user, WORKS, "v1.0")
    user.git("up", "mv", "src", "elsewhere")
    commit(user)
    commit(user, BROKEN, "v2.0", "elsewhere/lib/__init__.py")
    assert bisect().commit is None


@pytest.mark.heavy
def test_a_number_leads_to_its_commit(user, index, bisect):
    index.add_history("lib", ["x = 1", "x = 5"])
    shas = line(user, ["x = 1", "x = 1", "x = 5", "x = 5"])
    user.write("r.py", "import lib; print('metric: x=%d' % lib.x)")
    assert bisect(metric="x").commit.id == shas[2]


@pytest.mark.heavy
def test_a_search_of_dates_goes_on_with_its_culprit(user, index, bisect):
    index.add_history("lib", [WORKS, BROKEN])
    shas = line(user, [WORKS, BROKEN, BROKEN])
    answer = bisect(package=None, requires=["lib"], good="2018-01-30", bad="2018-02-02")
    assert answer.commit.id == shas[1]


@pytest.mark.heavy
def test_commits_that_fail_in_another_way_leave_a_range(user, index, bisect):
    index.add_history("lib", [WORKS, BROKEN])
    shas = line(user, [WORKS, "def (", BROKEN, BROKEN])
    answer = bisect()
    assert answer.commit is None
    assert f"between {shas[0][:10]} and {shas[2][:10]}" in answer.summary


@pytest.mark.heavy
def test_a_fix_that_only_the_old_branch_had_is_named_as_such(user, index, bisect):
    index.add_history("lib", [WORKS, BROKEN])
    commit(user, BROKEN)
    user.git("up", "switch", "--create", "stable")
    fix = commit(user, WORKS)
    commit(user, tag="v1.0")
    user.git("up", "switch", "main")
    commit(user, f"{BROKEN}  # later", "v2.0")
    answer = bisect()
    assert answer.commit.id == fix
    assert "and 2.0 lacks" in answer.summary


def test_a_route_passes_over_what_precedes_the_merge_of_a_release(user):
    commit(user, "base")
    user.git("up", "switch", "--create", "stable")
    old = commit(user, "fixed")
    user.git("up", "switch", "main")
    unfixed = commit(user, other="")
    user.git("up", "merge", "--no-edit", "stable")
    new, git, folder = commit(user), source(user).git, user.folder / "up"
    first, merge, last = git.route(folder, old, new)
    assert (first.sha, last.sha) == (old, new)
    assert [branch[-1].sha for branch in git.merged_by(folder, merge, old)] == [unfixed]


def test_a_value_that_is_no_repository_is_refused_before_anything_runs(user, index, bisect):
    index.add_history("lib", [WORKS, BROKEN])
    error = user.cli("bisect", "r.py", *ENDS, "--commit", "nowhere", code=2).stderr
    assert "'nowhere' is neither a clone nor a git URL" in error
    assert "searching" not in error


@pytest.mark.parametrize(
    ("package", "version", "tags", "wanted"),
    [
        ("lib", "1.2", "v1.2.1 v1.2rc1 v11.2 v1.2.0", "v1.2.0"),
        ("lib", "1.2", "1.2.x 1.2", "1.2"),
        ("lib", "1.2b1", "rel_1_2 rel_1_2b1", "rel_1_2b1"),
        ("jax", "0.4.32", "jaxlib-v0.4.32 jax-v0.4.32-rc jax-v0.4.32", "jax-v0.4.32"),
        ("lib-core", "1.2", "lib==1.2 v1.2 lib_core==1.2", "lib_core==1.2"),
        ("lib", "1.2", "lib-core==1.2 v1.2", "v1.2"),
        ("h5py", "3.0.0", "h5py/3.0.0", "h5py/3.0.0"),
        ("lib", "2024.1.5", "release-2024-01-05", "release-2024-01-05"),
        ("lib", "1.2", "py-1.2", "py-1.2"),
        ("lib", "1.2", "v1.3 latest", None),
    ],
)
def test_tags_are_spelt_in_many_ways(package, version, tags, wanted):
    assert tag_of(package, version, tags.split()) == wanted


def test_the_package_is_in_the_outermost_folder_that_declares_it(user):
    files = {
        "pyproject.toml": 'name = "all"\nauthors = [{ name = "my-lib" }]',
        "libs/core/pyproject.toml": 'name = "my-lib-core"',
        "libs/mine/setup.py": "setup(name='My_Lib')",
        "libs/mine/tests/copy/setup.cfg": "name = my-lib\r\n",
    }
    sha = commit(user, **files)
    assert [folder_of(x, sha, source(user)) for x in ("my-lib", "other")] == ["libs/mine", ""]


def test_only_the_entries_between_the_releases_are_quoted(user):
    earlier = "Version 1.0\n-----------\n\n-   Deprecate ``soft_unicode``{}.\n"
    later = (
        "\ufeffVersion 2.0\n-----------\n\nReleased 2022-02-17\n\n-   Drop Python 3.6.\n"
        "-   Remove ``soft_unicode``. Use\n    ``soft_str``.\n-   Keep ``soft_unicode2``.\n\n"
    )
    old = commit(user, earlier.format(""), file="CHANGES.rst")
    text = (later + earlier.format(", reworded")).replace("\n", "\r\n")
    new = commit(
        user,
        text,
        file="CHANGES.rst",
        **{"docs/release/2.0-notes.md": "- Gone:\n  - `Other`\n- New"},
    )
    message = "cannot import name 'soft_unicode' from 'markupsafe' (/a/soft_str/__init__.py)"
    names = changelog.names_in(Failure(type="ImportError", message=message), ["OLD_WAY=1"])
    assert names == {"soft_unicode", "markupsafe", "OLD_WAY", "old_way"}
    releases = {Version("1.0"): old, Version("2.0"): new}
    assert changelog.entries_naming({*names, "Other"}, releases, source(user)) == [
        "Remove ``soft_unicode``. Use ``soft_str``.",
        "Gone: `Other`",
    ]


def test_a_package_fails_alike_installed_and_in_a_checkout():
    paths = "<environment>/lib/site-packages/a/b.py", "<attempt>/source/src/a/b.py"
    assert len({signature(Failure(type="ImportError", message=f"no ({x})")) for x in paths}) == 1
