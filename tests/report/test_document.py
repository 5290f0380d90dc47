import json

import pytest

from report.samples import canonical, hostile
from repromatrix.errors import InputError
from repromatrix.report.document import dump_run, load_run
from repromatrix.report.publish import publish


@pytest.mark.parametrize("run", [canonical(), hostile()], ids=["canonical", "hostile"])
def test_a_run_survives_the_file(tmp_path, run):
    (tmp_path / "results.json").write_text(dump_run(run), encoding="ascii")
    assert load_run(tmp_path / "results.json") == run
    assert load_run(str(tmp_path)) == run


def test_the_fields_of_the_interface_are_enough(tmp_path):
    entry = {
        "repro": "bug",
        "cell": {"python": "3.10", "jax": "0.5.0", "cuda": "cpu"},
        "outcome": "pass",
        "reason": "",
        "error": None,
        "packages": {"jax": "0.5.0"},
        "device": "cpu",
        "backend": "venv",
        "cached": False,
    }
    path = tmp_path / "theirs.json"
    path.write_text(json.dumps({"format": 1, "results": [entry], "more": 1}), encoding="utf-16")
    publish(load_run(path), tmp_path)
    report = (tmp_path / "compatibility.md").read_text()
    assert "Install the newest working combination: Python 3.10, jax 0.5.0, CPU." in report
    assert "at an unrecorded time on unrecorded hardware" in report
    assert "uv pip install" not in report


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "does not exist"),
        (b"", "is empty"),
        (dump_run(canonical()).encode()[:900], "truncated.*Copy it again"),
        (b"<html>", "is not JSON"),
        (b"\x89PNG\r\n\xff", "not UTF-8"),
        (b"[1]", "not a results file"),
        (b'{"name": "left-pad"}', "not a results file"),
        (b'{"format": 1, "jobs": []}', "not a results file"),
        (b"[" * 100_000, "not a results file"),
        (b'{"format": 2, "results": {}}', "format 2.*Upgrade"),
        (
            b'{"format": 1, "results": [{"repro": "a", "cell": {}, "outcome": "ok"}]}',
            r"results\.0\.outcome",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, content, message):
    path = tmp_path / "bad.json"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(InputError, match=rf"bad\.json.*{message}"):
        load_run(path)
