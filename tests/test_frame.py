"""A run as a pandas DataFrame."""

import subprocess
import sys
from datetime import UTC, datetime

from repromatrix.results import Failure, Result, Run


def test_a_row_for_each_result_and_a_column_for_each_axis_and_metric():
    day = datetime(2025, 1, 2, tzinfo=UTC)
    error = Failure(type="KeyError", message="")
    passed = {"outcome": "pass", "metrics": {"loss": "0.25"}, "seconds": 2, "finished": day}
    results = [
        Result(repro="a", cell={"python": "3.10", "env:X": "=1,2"}, **passed),
        Result(repro="a", cell={"python": "3.9"}, outcome="fail", error=error),
        Result(repro="b", cell={"python": "3.9"}, outcome="not-run", reason="no GPU"),
    ]
    frame = Run(results=results).to_frame()
    assert list(frame.columns[:4]) == ["repro", "python", "env:X", "outcome"]
    assert frame["python"].tolist() == ["3.10", "3.9", "3.9"]
    assert frame["env:X"].dropna().tolist() == ["=1,2"]
    assert frame["outcome"].tolist() == ["pass", "fail", "not-run"]
    assert frame["ran"].tolist() == [True, True, False]
    assert frame["error_type"].dropna().to_dict() == {1: "KeyError"}
    assert frame[["loss", "seconds"]].dropna().to_dict("index") == {0: {"loss": 0.25, "seconds": 2}}
    assert frame["finished"].max() == day


def test_no_column_hides_another():
    metrics = {"seconds": "7", "lib": "8", "time": "9"}
    cell = {"backend": "1.0", "lib": "2.0"}
    result = Result(
        repro="r", cell=cell, outcome="pass", backend="venv", seconds=3, metrics=metrics
    )
    (row,) = Run(results=[result]).to_frame().to_dict("records")
    expected = {"backend": "venv", "backend (axis)": "1.0", "lib": "2.0", "metric:lib": 8}
    assert row.items() >= (expected | {"seconds": 3, "metric:seconds": 7, "time": 9}).items()


def test_an_empty_run_still_has_its_columns():
    assert Run(results=[]).to_frame().query("ran and outcome == 'pass'").empty


def test_the_api_does_not_import_pandas():
    code = "import sys; from repromatrix import run; assert 'pandas' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
