"""A release, taken from git's history, for tests that compare with it."""

import os
import subprocess
import sys

import pytest

from rigs.user_folder import CHECKOUT

FIRST, SECOND = "1538172", "21c5451"


class Release:
    def __init__(self, folder, commit=FIRST):
        self.folder = folder
        argv = ["git", "-C", CHECKOUT, "archive", commit, "harness", "dockerfiles"]
        archive = subprocess.run(argv, capture_output=True)
        if archive.returncode:
            pytest.skip(f"needs a clone whose history has {commit}")
        subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
        assert str(folder) in self.python("-c", "import repromatrix; print(repromatrix.__file__)")

    def python(self, *words):
        env = os.environ | {"PYTHONPATH": str(self.folder / "harness")}
        done = subprocess.run([sys.executable, *words], env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def cli(self, *words):
        return self.python("-m", "repromatrix", *words)
