import io
import re

import pytest
from rich.cells import cell_len
from rich.console import Console

from report.samples import FINDING, canonical, five_axes, hostile, result, run_of, with_settings
from repromatrix.report.document import load_run
from repromatrix.report.formats.terminal import print_grid
from repromatrix.results import Failure, Preflight
from rigs.user_folder import CHECKOUT


def printed(run, width=80, height=500, **options):
    console = Console(file=io.StringIO(), width=width, height=height, **options)
    print_grid(run, console)
    return console.file.getvalue()


def on_screen(run, **size):
    return printed(run, force_terminal=True, color_system=None, **size)


def published():
    return load_run(CHECKOUT / "reports/published")


def test_a_pipe_gets_a_plain_line_for_each_result_that_ran():
    lines = printed(canonical(), force_terminal=False).splitlines()
    assert sum(line.startswith(("pass ", "reproduced ", "control ")) for line in lines) == 72
    assert sum("this host has no NVIDIA GPU" in line for line in lines) == 1
    assert "pass           jvp python=3.11 jax=0.4.30 cuda=cpu" in lines
    assert lines[-1].startswith("Nothing ran on a GPU")
    assert "\x1b" not in "".join(lines)


def test_a_terminal_gets_a_coloured_grid_and_a_legend():
    output = printed(canonical(), force_terminal=True, color_system="truecolor", no_color=False)
    assert "48;2;0;158;115" in output
    lines = [line.split() for line in re.sub(r"\x1b\[[\d;]*m", "", output).splitlines()]
    assert ["Python", "3.11", *"?✓✓✓✓✗✗"] in lines
    assert "known failure (18)" in output


@pytest.mark.parametrize("terminal", [True, False])
def test_the_terminal_obeys_nothing_in_hostile_text(terminal):
    output = printed(hostile(), 400, force_terminal=terminal, color_system=None)
    assert "[bold]b[/nope]" in output
    assert not re.search("[\x00\x07\x1b\udcff]", output)


def test_an_ascii_terminal_gets_ascii():
    console = Console(file=io.TextIOWrapper(io.BytesIO(), "ascii"), force_terminal=False)
    print_grid(canonical(), console)
    assert b"known way on jax >= 0.4.34" in console.file.buffer.getvalue()


@pytest.mark.parametrize("width", [50, 80])
@pytest.mark.parametrize("run", [published, five_axes, with_settings, hostile])
def test_only_a_command_is_wider_than_the_screen(run, width):
    lines = on_screen(run(), width=width).splitlines()
    assert [x for x in lines if cell_len(x) > width and "uv venv" not in x] == []


def test_a_long_error_is_cut_but_a_reason_keeps_its_fix():
    error = Failure(type="ValueError", message="too long " * 100)
    reason = f"{'no room ' * 25}. Free some disk."
    run = run_of(result("fail", error=error), result("error", "0.4.3", reason=reason))
    first, second = [line for line in on_screen(run).splitlines() if "too long" in line]
    assert first.startswith("1. 1 cell, fail: ValueError: too long")
    assert second.endswith("…")
    assert "Free some disk." in " ".join(on_screen(run).split())


@pytest.mark.parametrize("terminal", [True, False])
def test_each_error_and_each_diagnosis_is_shown_once(terminal):
    common = {"error": Failure(type="KeyError", message="'x'"), "diagnosis": [FINDING]}
    results = [result("reproduced", f"0.{n}", **common) for n in range(3)]
    results += [result("fail", repro="other", **common)]
    results += [result("fail", error=Failure(type="OSError", message=""), diagnosis=[FINDING])]
    output = printed(run_of(*results), force_terminal=terminal, color_system=None)
    assert [output.count(x) for x in ("KeyError", "OSError", FINDING.remedy)] == [1, 1, 1]
    assert "1. 4 cells, reproduced or fail: KeyError: 'x'" in output
    assert "2. 1 cell, fail: OSError\n   See the diagnosis of cause 1." in output


def test_a_pipe_points_to_each_cause_or_gives_the_error_where_it_is_not_listed():
    errors = [Failure(type=f"Error{letter}", message="") for letter in "ABCDEFGHIJKL"]
    results = [result("fail", f"0.{n}", error=error) for n, error in enumerate(errors)]
    flaky = result("flaky", error=errors[0], attempts=5, failed_attempts=2)
    lines = printed(run_of(*results, flaky), force_terminal=False).splitlines()
    assert "fail           bug python=3.11 jax=0.1 cuda=cpu: cause 2" in lines
    assert "2. 1 cell, fail: ErrorB" in lines
    assert sum(line.endswith("cpu: 2 of 5 attempts failed: ErrorA") for line in lines) == 1
    assert "and 1 more cause, in the HTML report" in lines
    assert "cause 1, in 2 of 5 attempts" in printed(run_of(flaky), force_terminal=False)


def test_a_short_screen_loses_times_and_checks_but_no_verdict_metric_or_broken_stack():
    run = run_of(
        result(metrics={"loss": "0.25"}),
        result("not-run", cuda="11", preflight=Preflight(ok=True)),
        result("not-run", cuda="12", preflight=Preflight(ok=False, reason="cuDNN is too old")),
    )
    whole, brief = on_screen(run), on_screen(run, height=10)
    assert len(brief.splitlines()) < len(whole.splitlines())
    assert "2.5 s" in whole and "Shortened" not in whole
    assert "2.5 s" not in brief and "Shortened" in brief
    assert "CUDA 11: Nothing ran (1 stack-loads)." in brief
    rows = [line.split() for line in brief.splitlines()]
    for row in (["Python", "3.11", "✓"], ["loss", "0.25"], ["Python", "3.11", "▼"]):
        assert row in rows
    assert "uv venv" in brief
