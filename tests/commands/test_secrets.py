"""Secrets are planted in every way, and looked for in all that each command leaves."""

import json
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing

import certifi
import pytest

from repromatrix.secrets.door import door
from rigs.index import LoopbackIndex, buildable_files
from rigs.user_folder import PYTHON

PRIVATE = b"Zq7"
"""Every planted secret holds this."""
TELLS_ALL = """
    import os, sys
    import lib
    said = f"{' '.join(sys.argv[1:])} {sorted(x for x in os.environ.values() if 'Zq' in x)}"
    print(said)
    assert lib.VERSION == "1.0", said
"""


def holders(*folders):
    paths = (path for folder in folders for path in folder.rglob("*"))
    return [
        str(path)
        for path in paths
        if PRIVATE in os.fsencode(path.name) or (path.is_file() and PRIVATE in path.read_bytes())
    ]


def with_login(url, password):
    return url.replace("://", f"://ada:{password}@")


@pytest.fixture
def wheel(index):
    """The address of a wheel that no index lists."""
    index.add("private", "1.0")
    return index.projects.pop("private")[0]["url"]


def test_no_command_lets_a_secret_out(user, index, wheel, own_cache, monkeypatch):
    index.add_history("lib", ["VERSION = '1.0'", "VERSION = '2.0'"])
    index.login = "ada:Zq7-of-the-index"
    monkeypatch.setenv("REPROMATRIX_INDEX", with_login(index.url, "Zq7-of-the-index"))
    monkeypatch.setenv("REPROMATRIX_SOURCES", "index,urls")
    monkeypatch.setenv("FROM_THE_HOST", "Zq7-passed-0n3x")
    user.study(
        TELLS_ALL,
        {"python": PYTHON, "lib": ["1.0", "2.0"], "env:HF_TOKEN": ["Zq7-on-an-axis"]},
        args=["--api-key=Zq7-joined", "--password", "Zq7'\"é apart", "--token", "Zq7a"],
        env={"DB_PASSWORD": "Zq7-in-the-study", "DATA": "s3://ada:Zq7-in-a-url@bucket/x"},
        pass_env=["FROM_THE_HOST"],
        requires=[f"private @ {with_login(wheel, 'Zq7-of-the-index')}"],
    )
    flags = ["--backend=venv", "--env=API_KEY=Zq7-by-a-flag"]
    one = [*flags, "--only=lib=2.0"]
    for code, *words in [
        (0, "plan", *flags),
        (0, "plan", "--json", *flags),
        (0, "build", "-v", *flags),
        (0, "run", "-v", "--json", *flags),
        (0, "render", *one),
        (0, "bisect", "--package=lib", "--good=1.0", *flags),
        (0, "blame", "--json", "--good=lib=1.0", "--bad=lib=2.0", *flags),
        (0, "export", *one),
        (0, "report", "reports", "--out=again"),
        (2, "run", "--api-key=Zq7-misplaced"),
        (2, "run", f"--source=up={with_login(index.url, 'Zq7-of-a-source')}"),
    ]:
        done = user.cli(*words, code=code)
        assert PRIVATE.decode() not in done.stdout + done.stderr, words
        if "--json" in words:
            assert json.loads(done.stdout)
    (user.folder / "matrix.yaml").unlink()
    assert holders(user.folder, own_cache) == []
    assert "--api-key=*** --password *** --token ***" in (
        (user.folder / "export/README.md").read_text()
    )


def test_a_repositorys_password_stays_nowhere(user, index, own_cache, monkeypatch):
    monkeypatch.setenv("REPROMATRIX_SOURCES", "index,git")
    user.commit("lib", buildable_files("lib", "1.0"))
    url = with_login(index.add_repository("lib", user.folder / "lib"), "Zq7-of-git")
    index.login = "ada:Zq7-of-git"
    user.study("import lib", requires=[f"lib @ {url}"], source="up")
    for _ in range(2):
        shutil.rmtree(own_cache, ignore_errors=True)
        done = user.cli("run", "-v", "--json", "--force", "--backend=venv", f"--source=up={url}")
        assert json.loads(done.stdout)["results"][0]["outcome"] == "pass"
        assert PRIVATE.decode() not in done.stdout + done.stderr
    (user.folder / "matrix.yaml").unlink()
    assert holders(user.folder, own_cache) == []


def test_a_stored_verdict_is_judged_on_the_secret_itself(user):
    user.study(
        "import sys; raise KeyError(sys.argv[1])",
        args=["--token=Zq7-in-the-error"],
        expect={"message": "Zq7-in-the"},
    )
    seen = [(x.outcome, x.cached, x.error.message) for x in (user.one(), user.one())]
    assert seen == [("reproduced", cached, "'--token=***'") for cached in (False, True)]
    assert holders(user.folder / ".repromatrix") == []


def test_a_stored_lock_installs_with_the_requests_password(
    user, index, wheel, own_cache, monkeypatch
):
    monkeypatch.setenv("REPROMATRIX_SOURCES", "index,urls")
    index.login = "ada:Zq7-first"
    user.write("r.py", "import private")
    words = ["r.py", "--backend=venv", f"--with=private @ {with_login(wheel, 'Zq7-first')}"]
    monkeypatch.setenv("REPROMATRIX_INDEX", with_login(index.url, "Zq7-first"))
    user.cli("run", *words)
    assert holders(user.folder, own_cache) == []
    shutil.rmtree(own_cache)
    assert user.json("run", *words)["results"][0]["cached"]
    (result,) = user.json("run", "--force", *words)["results"]
    assert result["outcome"] == "pass"
    assert any("this was resolved" in note for note in result["notes"])


def test_a_stored_lock_outlasts_a_further_indexs_password(user, index, own_cache, monkeypatch):
    monkeypatch.setenv("REPROMATRIX_SOURCES", "index,urls")
    further = LoopbackIndex()
    try:
        further.add("private", "1.0")
        for password in ("Zq7-first", "Zq7-second"):
            further.login = f"ada:{password}"
            user.study(
                "import private", requires=["private"], indexes=[with_login(further.url, password)]
            )
            shutil.rmtree(own_cache, ignore_errors=True)
            (result,) = user.json("run", "--backend=venv", "--force")["results"]
            assert (result["outcome"], result["packages"]) == ("pass", {"private": "1.0"})
            assert holders(user.folder / ".repromatrix", user.folder / "reports", own_cache) == []
            further.add("private", "2.0")
    finally:
        further.close()


def test_an_entry_with_a_secret_in_the_clear_is_a_hit_and_is_then_sealed(user):
    user.study("import sys; print(sys.argv[1])", args=["--token=Zq7-in-the-log"])
    user.one()
    with closing(sqlite3.connect(user.folder / ".repromatrix/store.sqlite")) as store, store:
        (text,) = store.execute("SELECT json FROM entries WHERE kind = 'attempt'").fetchone()
        store.execute("UPDATE entries SET json = ? WHERE json = ?", (door().unsealed(text), text))
    assert holders(user.folder / ".repromatrix")
    assert user.one().cached
    assert holders(user.folder / ".repromatrix") == []


def test_the_first_releases_pass_with_a_secret_is_a_hit(user, released):
    user.study("import sys; print(sys.argv)", args=["--token=Zq7-in-the-log"])
    released.cli("run", "--backend=venv", "--out=old")
    (result,) = user.json("run", "--backend=venv")["results"]
    assert (result["outcome"], result["cached"]) == ("pass", True)
    assert holders(user.folder / "reports") == []


def test_an_export_asks_for_its_secrets_and_has_no_certificates(user, monkeypatch):
    monkeypatch.setenv("REPROMATRIX_CA_BUNDLE", certifi.where())
    line = "echo --max-tokens 512 token=Zq7-in-a-line"
    user.cli("export", "--backend=venv", "--", "sh", "-c", line)
    export = user.folder / "export"
    assert holders(export) == []
    assert not list(export.glob("*.crt"))
    assert "the variable SECRET" in (export / "README.md").read_text()
    start = ["sh", export / "start.sh"]
    assert "SECRET_1: set it" in subprocess.run(start, capture_output=True, text=True).stderr
    monkeypatch.setenv("SECRET_1", "theirs")
    assert subprocess.check_output(start) == b"--max-tokens 512 token=theirs\n"


def test_a_study_made_from_a_list_has_none_of_its_credentials(user, index):
    index.add("lib", "1.0")
    user.write(
        "list.txt", f"--extra-index-url {with_login(index.url, 'Zq7-listed')}more/\nlib==1.0"
    )
    done = user.cli("init", "study", "--from=list.txt", "--package=lib")
    assert "~/.netrc" in done.stderr
    assert holders(user.folder / "study") == []
    assert f"{index.url}more/" in (user.folder / "study/reported-requirements.txt").read_text()


def test_an_ascii_terminal_takes_any_character_and_shows_no_secret(user, index, monkeypatch):
    index.add_history("lib", ["", "raise ValueError('é😀')"])
    user.write("r.py", "import lib")
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    words = ["r.py", "--backend=venv", "--package=lib", "--good=1.0"]
    assert user.cli("bisect", *words).stdout.isascii()
    assert "é😀" in json.dumps(user.json("bisect", *words), ensure_ascii=False)
    assert "(--token=***)" in user.cli("doctor", "--", "--token=Zq7-é-long", code=2).stderr
