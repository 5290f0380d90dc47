"""What Python prints where it cannot find the module or the file that it is to run."""

import re

# Not pip: the lock decides what is installed, so a program's own `-m pip install` may fail.
NEVER_STARTED = re.compile(
    r"^\S{0,500}python[\d.]*: (?:"
    r"(?:Error while finding module .{0,300}?)?No module named '?(?!pip\b)(\w+(?:\.\w+)*)"
    r"|can't open file '([^'\n]+)')",
    re.MULTILINE,
)
