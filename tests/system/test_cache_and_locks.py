"""The cache shares a folder with the user's files, and a wait for its locks can be interrupted."""

import os
import signal
import threading

import pytest

from repromatrix.system.folders import claim_cache, hold, scratch_folder
from repromatrix.system.process import Stop, map_in_parallel

THEIRS = (
    "tmp/run-42/checkpoint",
    "tmp/backup_1/owner",
    "environments/mine/notes",
    f"environments/{'a' * 24}/notes",
    "cluster/job/out",
    "uv/notes",
    "bytecode/3.11/mine.pyc",
    "conda/envs/mine",
    "pythons/mine/python",
)


def plant(folder):
    for name in THEIRS:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("mine")
        os.utime((folder / name).parent, (0, 0))


@pytest.mark.parametrize("first", ["the user", "this release", "the first release"])
def test_a_users_files_in_the_cache_are_neither_removed_nor_counted(
    user, index, own_cache, request, first
):
    index.add("lib", "1")
    user.study("import lib", {"lib": "1"})
    if first == "this release":
        user.one()
    elif first == "the first release":
        request.getfixturevalue("released").cli("run", "--backend=venv")
    plant(own_cache)
    assert user.one(force=True).outcome == "pass"
    assert (own_cache / "repromatrix-cache").exists() == (first == "the user")
    assert "downloads" in user.json("gc", "--all")["removed"]
    assert user.json("gc")["before"] == 0
    assert [(own_cache / name).read_text() for name in THEIRS] == ["mine"] * len(THEIRS)


def test_a_cache_stays_in_its_subfolder_when_the_users_files_go(tmp_path):
    (tmp_path / "mine").touch()
    cache = claim_cache(tmp_path)
    (tmp_path / "mine").unlink()
    assert claim_cache(tmp_path) == cache == tmp_path / "repromatrix-cache"


def test_the_scratch_folder_of_a_dead_run_is_removed(tmp_path):
    (tmp_path / "tmp/k3_x9abc/work").mkdir(parents=True)
    (tmp_path / "tmp/k3_x9abc/owner").touch()
    with scratch_folder(tmp_path) as folder:
        assert list((tmp_path / "tmp").iterdir()) == [folder]


def test_ctrl_c_ends_a_workers_wait_for_a_lock(tmp_path):
    taken = []

    def wait(path):
        main = threading.main_thread().ident
        threading.Timer(0.2, signal.pthread_kill, (main, signal.SIGUSR1)).start()
        with hold(path):
            taken.append(path)

    before = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    try:
        with hold(tmp_path / "lock"), pytest.raises(KeyboardInterrupt):
            map_in_parallel(wait, [tmp_path / "lock"], 1, Stop())
    finally:
        signal.signal(signal.SIGUSR1, before)
    assert not taken


def test_workers_take_a_lock_in_turn(tmp_path):
    inside = []

    def enter(number):
        with hold(tmp_path / "lock"):
            inside.append(number)
            threading.Event().wait(0.02)
            return inside.pop() == number and not inside

    assert map_in_parallel(enter, range(4), 4, Stop()) == [True] * 4
