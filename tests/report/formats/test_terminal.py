import io
import re

import pytest
from rich.console import Console

from report.samples import canonical, hostile
from repromatrix.report.formats.terminal import print_grid


def printed(run, **options):
    console = Console(file=io.StringIO(), width=80, **options)
    print_grid(run, console)
    return console.file.getvalue()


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
    output = printed(hostile(), force_terminal=terminal, color_system=None)
    assert "[bold]b[/nope]" in output
    assert not re.search("[\x00\x07\x1b\udcff]", output)


def test_an_ascii_terminal_gets_ascii():
    console = Console(file=io.TextIOWrapper(io.BytesIO(), "ascii"), force_terminal=False)
    print_grid(canonical(), console)
    assert b"Reproduces on jax >= 0.4.34" in console.file.buffer.getvalue()
