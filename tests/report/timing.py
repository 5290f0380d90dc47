"""Time the writing of reports, imports included: `python tests/report/timing.py`."""

import subprocess
import sys
import tempfile
from pathlib import Path

TIMED = """
import pathlib, sys, time
from report.samples import *
run = {run}
started = time.perf_counter()
from repromatrix.report.publish import publish
publish(run, pathlib.Path(sys.argv[1]))
print(f"{{len(run.results):>5}} results, {{sys.argv[2]}}: {{time.perf_counter() - started:.2f}} s")
"""
EIGHT = "run_of(*(result(jax=j, python=p) for j in JAX[3:] for p in ('3.10', '3.11')))"

if __name__ == "__main__":
    for run in (EIGHT, "large(1)", "large(10)"):
        with tempfile.TemporaryDirectory() as out:
            for case in ("first", "unchanged"):
                command = [sys.executable, "-c", TIMED.format(run=run), out, case]
                subprocess.run(command, cwd=Path(__file__).parents[1], check=True)
