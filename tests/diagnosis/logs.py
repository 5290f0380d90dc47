"""The sample logs, and the ways in which logs get mangled on their way to a bug report."""

from pathlib import Path

import yaml

CAPTURES = Path(__file__).with_name("captures")
MANIFEST = yaml.safe_load((CAPTURES / "manifest.yaml").read_text(encoding="utf-8"))


def captured(name):
    return (CAPTURES / f"{name}.log").read_text(encoding="utf-8")


def _each_line(template):
    def mangle(log):
        # Starting at 95 makes the numbers grow a digit within most logs.
        lines = enumerate(log.splitlines(), start=95)
        return "".join(template.format(n=n, s=n % 60, line=line) + "\n" for n, line in lines)

    return mangle


KEEP_LINES = {
    "crlf": lambda log: log.replace("\n", "\r\n"),
    "no-break-spaces": lambda log: log.replace(" ", "\xa0"),
    "trailing-spaces": _each_line("{line}  "),
    "trimmed": lambda log: "".join(f"{line.rstrip()}\n" for line in log.splitlines()),
    "coloured": _each_line("\x1b[0;31m{line}\x1b[0m"),
    "spelled-escapes": _each_line("^[[1;31m{line}^[[0m"),
    "lost-escapes": _each_line("[0;31m{line}[0m"),
    "numbered": _each_line("{n:6}\t{line}"),
    "numbered-unpadded": _each_line("{n} {line}"),
    "ci-timestamps": _each_line("2025-01-17T10:04:{s:02}.{n:07}Z {line}"),
    "logger": _each_line("[Jan 17 10:04:{s:02}] ERROR train.py:{n} - {line}"),
    "compose": _each_line("trainer-1  | {line}"),
    "rank": _each_line("[rank0]: {line}"),
    "quoted": _each_line("> {line}"),
    "indented": _each_line("    {line}"),
    "fenced": lambda log: f"It breaks for me:\n```\n{log}```\nAny ideas?\n",
    "prompted": lambda log: f"(rl) ada@lab:~$ python bug.py\n{log}(rl) ada@lab:~$ ",
}
LOSE_LAYOUT = {
    "collapsed": lambda log: " ".join(log.split()),
    "joined": lambda log: log.replace("\n", " "),
    "unindented": lambda log: "\n".join(line.strip() for line in log.splitlines()),
    "double-spaced": lambda log: log.replace("\n", "\n\n"),
    "collapsed-timestamps": lambda log: " ".join(KEEP_LINES["ci-timestamps"](log).split()),
}
MANGLERS = KEEP_LINES | LOSE_LAYOUT
