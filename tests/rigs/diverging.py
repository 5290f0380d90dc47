"""Two releases of a library, beside the tests' own Python, which has numpy and pandas."""

import sys
from textwrap import dedent

import repromatrix


class Sides:
    def __init__(self, user, outside):
        self.user = user
        self.folders = {side: outside / side / "site-packages" for side in ("good", "bad")}

    def library(self, good, bad=None):
        """The bad release is the good one, and then `bad`."""
        for side, code in (("good", good), ("bad", f"{dedent(good)}\n{dedent(bad or '')}")):
            self.folders[side].mkdir(parents=True, exist_ok=True)
            (self.folders[side] / "lib.py").write_text(dedent(code))

    @property
    def flags(self):
        sides = [f"--{side}=env:PYTHONPATH={folder}" for side, folder in self.folders.items()]
        return [*sides, f"--in-env={sys.prefix}"]

    def diverge(self, program=None, name="p.py", **options):
        if program:
            self.user.write(name, program)
        sides = {side: f"env:PYTHONPATH={folder}" for side, folder in self.folders.items()}
        return repromatrix.diverge(name, in_env=sys.prefix, **sides | options)

    def nan(self, program, **options):
        return self.diverge(program, good=None, nan=True, **options)

    def marked(self, mark="# here", name="p.py"):
        lines = (self.user.folder / name).read_text().splitlines()
        return next(number for number, line in enumerate(lines, 1) if line.endswith(mark))
