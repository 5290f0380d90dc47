import gzip
import json
import os
import subprocess
import sys
import time

import pytest
import yaml

from diagnosis.logs import CAPTURES, captured
from repromatrix.commands.explain import explain
from repromatrix.diagnosis.catalogue import Entry, diagnose
from repromatrix.diagnosis.logtext import MAX_LOG_BYTES
from repromatrix.errors import InputError
from repromatrix.results import Failure

LAST = "\nTraceback (most recent call last):\nAttributeError: 'jax' has no attribute 'ShapedArray'"
FILLERS = {
    "training": "2025-01-17 10:04:05 \x1b[32mINFO\x1b[0m step 1000 loss 0.25\n",
    "one-line": "step 1000 loss 0.25 ",
    "one-word": "a",
    "spaces": " ",
    "newlines": "\n",
    "headings": "Traceback (most recent call last): ",
    "frames": 'File "a.py", line 1, in f ',
    "exceptions": "KeyError: ",
    "open-quotes": 'File "',
    "open-escapes": "\x1b]0;\x1b[1;",
    "pytest-margins": "E    ",
    "boxes": "\n│   1",
}


def command(*words, **options):
    line = [sys.executable, "-m", "repromatrix", "explain", *map(str, words)]
    return subprocess.run(line, capture_output=True, timeout=120, **options)


@pytest.fixture
def explained(tmp_path, capsys):
    def run(content):
        (tmp_path / "log").write_bytes(content)
        explain(str(tmp_path / "log"), json=True)
        return json.loads(capsys.readouterr().out)

    return run


def test_standard_input_gives_one_json_document():
    done = command("-", "--json", input=captured("key-array").encode())
    document = json.loads(done.stdout)
    assert (done.returncode, done.stderr) == (0, b"")
    assert document["error"] == {
        "type": "AttributeError",
        "message": "module 'jax.random' has no attribute 'KeyArray'",
    }
    (finding,) = document["findings"]
    assert finding["id"] == "jax-key-array-removed"
    assert "0.4.24" in finding["cause"] and "jax.Array" in finding["remedy"]


def test_the_report_ends_in_a_block_to_paste(capsys):
    explain(str(CAPTURES / "dreamerv3-gpu.log"))
    report = capsys.readouterr().out
    assert "gpu-backend-absent\n  Cause:" in report
    assert yaml.safe_load(report.rpartition("\n\n")[2]) == {
        "expect": {"type": "RuntimeError", "message": "Unknown backend: 'gpu' requested"}
    }


def test_the_manual_s_examples_are_true(capsys):
    manual = (CAPTURES.parents[2] / "docs/explain.md").read_text(encoding="utf-8")
    explain(str(CAPTURES / "key-array.log"))
    assert capsys.readouterr().out in manual
    study = yaml.load(manual.split("```yaml")[1].partition("```")[0], yaml.BaseLoader)
    entries = [Entry.model_validate(fields) for fields in study["diagnoses"]]
    error = Failure(type="KeyError", message="'opt_state'")
    findings = diagnose(error, "Academic licence, not for resale", entries)
    assert [(finding.id, finding.harmless) for finding in findings] == [
        ("stale-checkpoint", False),
        ("licence-banner", True),
    ]


def test_a_crash_is_expected_by_its_signal(explained):
    document = explained(captured("segfault").encode())
    assert yaml.safe_load(document["expect"]) == {"expect": {"signal": "SIGSEGV"}}


def test_a_log_with_nothing_in_it_is_unknown(explained):
    document = explained(b"all is well\n")
    assert (document["error"], document["expect"]) == (None, None)
    assert [finding["id"] for finding in document["findings"]] == ["unknown"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_any_unicode_encoding_reads_the_same(explained, encoding):
    log = captured("rich-chained")
    assert explained(log.replace("\n", "\r\n").encode(encoding)) == explained(log.encode())


def test_a_log_that_begins_with_a_hole_is_still_read(explained):
    log = b"KeyError: 'step'\n"
    assert explained(bytes(4096) + log) == explained(log) != explained(b"nothing")


def test_broken_bytes_do_not_hide_the_exception(explained):
    assert explained(b"core \xff\xfe\x00\x80" + LAST.encode())["error"]["type"] == "AttributeError"


def test_the_log_cannot_drive_the_terminal_or_break_a_narrow_one():
    log = "ValueError: \x1b]0;title\x07\x1b[2Jcaf\xe9 [bold]\x9b\x1bc".encode()
    done = command("-", input=log, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert done.stdout.startswith(b"ValueError: caf\\xe9 [bold]")
    assert b"\x1b" not in done.stdout


@pytest.mark.parametrize(
    ("content", "complaint"),
    [(b"", "is empty.*2>&1"), (b" \n", "is empty"), (gzip.compress(b"log", mtime=0), "as text")],
)
def test_what_is_not_a_log_is_refused(explained, content, complaint):
    with pytest.raises(InputError, match=complaint):
        explained(content)


def test_a_missing_file_is_bad_input(tmp_path):
    done = command(tmp_path / "absent.log")
    assert (done.returncode, done.stdout) == (2, b"")
    assert b"cannot be read" in done.stderr and b"Traceback" not in done.stderr


def test_a_huge_log_is_refused_from_a_file_and_from_a_stream(tmp_path):
    path = tmp_path / "huge.log"
    with path.open("wb") as sparse:
        sparse.truncate(MAX_LOG_BYTES * 100)
    with pytest.raises(InputError, match=r"limit of 128 MB.*tail -c"):
        explain(str(path))
    with path.open("rb") as stream:
        done = command("-", stdin=stream)
    assert done.returncode == 2 and b"limit of 128 MB" in done.stderr


def cpu_seconds(explained, filler, size):
    """The filler stands before the traceback, and within an earlier one that never ends."""
    half = filler * (size // 2 // len(filler.encode()))
    log = f"{half}{LAST}\n\nTraceback (most recent call last):\n{half}".encode()
    started = time.process_time()
    document = explained(log)
    assert document["findings"]
    return time.process_time() - started


@pytest.mark.parametrize("filler", FILLERS)
def test_time_grows_in_proportion_to_the_log(explained, filler):
    small, large = (cpu_seconds(explained, FILLERS[filler], size) for size in (100_000, 800_000))
    # Eight times the size; work that is quadratic would take 64 times as long.
    assert large < 24 * small + 0.2


@pytest.mark.heavy
@pytest.mark.parametrize("filler", FILLERS)
def test_100_mb_is_explained(explained, filler):
    log = (FILLERS[filler] * (100_000_000 // len(FILLERS[filler].encode())) + LAST).encode()
    started = time.process_time()
    assert explained(log)["findings"][0]["id"] == "jax-shaped-array-removed"
    assert time.process_time() - started < 60


def test_a_studys_own_causes_are_used_when_it_is_named(tmp_path):
    (tmp_path / "matrix.yaml").write_text(
        "repros: {r: {command: x}}\n"
        "diagnoses: [{id: stale, message: opt_state, cause: Old., remedy: Delete it.}]"
    )
    done = command("-", "--json", "--study", str(tmp_path), input=b"KeyError: 'opt_state'")
    assert json.loads(done.stdout)["findings"][0]["id"] == "stale"
