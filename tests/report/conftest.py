import subprocess

import pytest

from report.samples import canonical, hostile
from repromatrix.report.publish import publish
from rigs.forked import Forked


@pytest.fixture(autouse=True)
def no_step_summary(monkeypatch):
    """Made-up results must not reach the summary of the job that runs these tests."""
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)


def published(run, folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("GITHUB_STEP_SUMMARY", raising=False)
        publish(run, folder)
    return folder


@pytest.fixture(scope="session")
def canonical_report(tmp_path_factory):
    return published(canonical(), tmp_path_factory.mktemp("canonical"))


@pytest.fixture(scope="session")
def hostile_report(tmp_path_factory):
    return published(hostile(), tmp_path_factory.mktemp("hostile"))


@pytest.fixture
def command(tmp_path):
    def run(*words):
        done = Forked(words, tmp_path).finish()
        return subprocess.CompletedProcess(words, done.code, done.stdout, done.stderr)

    return run
