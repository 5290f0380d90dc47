"""Write the `expect:` block that recognises a failure on any machine."""

import re
import signal

import yaml

from repromatrix.results import Failure

_SHORTEST, _LONGEST = 20, 80
# A word with a path, an address, a shape or a number in it differs from run to run.
_VARYING_WORD = re.compile(r"[/\\]|0x[0-9a-f]|(?<![A-Za-z_\d])\d|\.\.\.|…")


def expect_block(failure: Failure) -> str:
    if failure.type in signal.Signals.__members__:
        fields = {"signal": failure.type}
    else:
        fields = {"type": failure.type}
        if fragment := stable_fragment(failure.message):
            fields["message"] = fragment
    return yaml.safe_dump({"expect": fields}, sort_keys=False, allow_unicode=True, width=1000)


def stable_fragment(message: str) -> str:
    """Return a short piece of the message's first line that other runs will repeat."""
    line = message.partition("\n")[0]
    runs: list[str] = []
    start = end = None
    for word in re.finditer(r"\S+", line):
        if _VARYING_WORD.search(word[0]) or len(word[0]) > _LONGEST:
            start = None
            continue
        if start is None or line[end : word.start()] != " ":
            start = word.start()
            runs.append("")
        end = word.end()
        if end - start > _LONGEST:
            break
        runs[-1] = line[start:end]
        # In a collapsed log, the end of a clause may once have been the end of a line.
        if end - start >= _SHORTEST and word[0].endswith((".", ":", ";", ",")):
            break
    long_enough = (run for run in runs if len(run) >= _SHORTEST)
    return next(long_enough, max(runs, key=len, default="")).rstrip(".:;,")
