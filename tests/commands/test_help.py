"""`--help` lists every command in its group, and imports none."""

import re
import subprocess
import sys

from repromatrix.cli import COMMANDS


def test_help_lists_the_commands_in_groups_and_imports_none():
    argv = [sys.executable, "-v", "-m", "repromatrix", "--help"]
    done = subprocess.run(argv, capture_output=True, text=True, check=True)
    sections = dict(re.findall(r"^(\w.*):\n((?:  .*\n)+)", done.stdout, re.MULTILINE))
    for name, listed in COMMANDS.items():
        assert re.search(rf"^  {name} +{re.escape(listed.summary)}$", sections[listed.group], re.M)
    imported = set(re.findall(r"^import '([\w.]+)'", done.stderr, re.MULTILINE))
    assert "repromatrix.cli" in imported
    assert not imported & {f"repromatrix.commands.{name}" for name in COMMANDS}


def test_a_mistyped_command_gets_the_nearest(user):
    assert "Did you mean 'bisect'?" in user.cli("bisec", code=2).stderr
