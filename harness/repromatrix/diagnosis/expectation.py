"""Write the `expect:` block that recognises a failure on any machine."""

import re
import signal

import yaml

from repromatrix.results import Failure

_SHORTEST = 20
# A word with a path, an address, a shape or a number in it differs from run to run.
_VARYING_WORD = r"(?<!\S)\S*?(?:[/\\]|0x[0-9a-f]|(?<![A-Za-z_\d])\d|\.\.\.|…)\S*"
# So may a very long word, and any gap but one space.
_VARYING = re.compile(rf"{_VARYING_WORD}|\S{{81,}}|\s{{2,}}|[^\S ]")
# In a collapsed log, the end of a clause may once have been the end of a line.
_OPENING = re.compile(r"(?:.{19,79}?[.:;,]|.{0,80})(?!\S)")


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
    runs = [run.strip() for run in _VARYING.split(message.partition("\n")[0])]
    long_enough = (run for run in runs if len(run) >= _SHORTEST)
    opening = _OPENING.match(next(long_enough, max(runs, key=len)))
    return opening[0].rstrip(".:;,") if opening else ""
