"""Each row of the table, run in its old spelling, ported, and run again."""

import subprocess
import sys
from dataclasses import replace
from fnmatch import fnmatchcase

import pytest

from repromatrix.search.port.code.program import Code
from repromatrix.search.port.review import table
from rigs.reviewing import desk_here

GROUPS = {group["name"]: group for group in table.groups()}


def program_of(group):
    return "\n".join([group["setup"], *(row["example"] for row in group["rows"])])


def uses_of(code, row, program):
    """Return the uses that a row is for. A member's class is taken from the row."""
    names = table.names_of(row)
    named = [x for x in code.uses if any(fnmatchcase(x.name, name) for name in names)]
    if "error" in row:
        lines = program.splitlines()
        return [x for x in named if x.call and lines[x.line - 1] == row["example"]]
    return named or [replace(x, name=names[0]) for x in code.members(names[0].rpartition(".")[2])]


def ported(folder, group):
    """Edit by the rows themselves, since a rule that is mined would hide a wrong one."""
    code, rules = Code(folder, ["train.py"]), {}
    for row in group["rows"]:
        uses = uses_of(code, row, program_of(group))
        assert uses, row["old"]
        for use in uses:
            if "error" in row:
                rules[use] = table.rule_for_error(use.name, use.call, row["message"])
            else:
                (rules[use],) = table.rules_for(use.name, [use.name], row.get("keyword"))
    edited = code.edit(rules)
    assert not edited.refused
    return edited.files


@pytest.mark.parametrize("name", GROUPS)
def test_every_example_can_be_edited(tmp_path, name):
    (tmp_path / "train.py").write_text(program_of(GROUPS[name]))
    assert ported(tmp_path, GROUPS[name])


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="this Python lacks the old spellings")
def test_the_rows_for_this_python_keep_the_output(tmp_path):
    pytest.importorskip("distutils.spawn", reason="Debian packages it apart")

    def output(source):
        return subprocess.check_output([sys.executable, "-W", "ignore", "-c", source])

    program = program_of(GROUPS["python-3.11"])
    (tmp_path / "train.py").write_text(program)
    assert output(ported(tmp_path, GROUPS["python-3.11"])["train.py"]) == output(program)


@pytest.mark.heavy
@pytest.mark.parametrize("name", GROUPS)
def test_the_rows_keep_the_output_on_the_newest_releases(user, name):
    group = GROUPS[name]
    user.commit(".", {"train.py": program_of(group)})
    with desk_here() as desk:
        old, new = desk.environment(**group["before"]), desk.environment(**group["after"])
        assert desk.output(new, ported(user.folder, group)) == desk.output(old)
