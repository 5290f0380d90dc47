"""Write the parts of the manual that come from the code. `nox -s docs` runs this."""

import json
import re
from collections import defaultdict
from pathlib import Path

import typer

from repromatrix.cli import build_app
from repromatrix.commands.json_schemas.documents import DOCUMENTS, document_schema
from repromatrix.commands.json_schemas.study import study_schema

CHECKOUT = Path(__file__).parents[1]
NOTICE = "<!-- `nox -s docs` writes this page from the code. Edit the code, and not this file. -->"
# A flag that at least this many commands define alike is described once.
SHARED_BY = 4

FLAGS_OPENING = """\
# Flags

This page lists every command's flags, as `repromatrix COMMAND --help` does. [Commands](commands.md)
says what the commands are for. Flags that many commands have in common are described once, under
[Shared flags](#shared-flags)."""

JSON_OPENING = """\
# JSON documents

With `--json`, a command prints one JSON document. This page names the keys of each, and describes
`results.json`. **`repromatrix schema COMMAND` describes every key of a command's document,** with
those of the objects in it, as a JSON Schema.

Later releases may add keys, so ignore any that you do not know. A file from an earlier release may
lack the newer ones."""


def table(heading, rows):
    lines = [heading, ["---"] * len(heading), *rows]
    return "\n".join(
        "| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines
    )


def flag_row(parameter):
    """Return a flag or an argument as its usage and its meaning."""
    if parameter.param_type_name == "argument":
        usage = parameter.metavar or parameter.name.upper()
    else:
        unnamed = "N" if isinstance(parameter.default, int) else "PATH"
        value = "" if parameter.is_flag else f" {parameter.metavar or unnamed}"
        usage = ", ".join(parameter.opts) + value
    meaning = re.sub(r"(?<![\w`:-])--[a-z][a-z-]*", r"`\g<0>`", parameter.help or "")
    if parameter.required:
        meaning += " Required."
    elif parameter.default:
        meaning += f" Default: `{parameter.default}`."
    return f"`{usage}`", meaning.strip()


def flags_page():
    commands = typer.main.get_command(build_app("")).commands
    users = defaultdict(list)
    for name, command in commands.items():
        for parameter in command.params:
            if parameter.param_type_name == "option":
                users[flag_row(parameter)].append(name)
    shared = [row for row, names in users.items() if len(names) >= SHARED_BY]

    blocks = [NOTICE, FLAGS_OPENING, " · ".join(f"[`{name}`](#{name})" for name in commands)]
    for name, command in commands.items():
        rows = {flag_row(parameter): parameter for parameter in command.params}
        blocks += [f"## {name}", command.help]
        if own := [row for row in rows if row not in shared]:
            blocks.append(table(["Argument or flag", "Meaning"], own))
        if common := [f"`{each.opts[0]}`" for row, each in rows.items() if row in shared]:
            blocks.append(f"[Shared flags](#shared-flags): {', '.join(common)}.")
    return [*blocks, "## Shared flags", table(["Flag", "Meaning"], sorted(shared))]


def key_table(schema):
    rows = [(f"`{key}`", value["description"]) for key, value in schema["properties"].items()]
    return table(["Key", "Meaning"], rows)


def json_page():
    run = document_schema("run")
    printed_by = defaultdict(list)
    for command in DOCUMENTS:
        schema = document_schema(command)
        keys = ", ".join(f"`{key}`" for key in schema["properties"])
        is_run = schema["properties"] == run["properties"]
        printed_by["Those of a [run](#run)" if is_run else keys].append(f"`{command}`")
    rows = [(", ".join(commands), keys) for keys, commands in printed_by.items()]
    return [
        *(NOTICE, JSON_OPENING, table(["Command", "Keys"], rows)),
        *("## Run", "This is also what `results.json` holds.", key_table(run)),
        *("## Result", "A run has one for each job.", key_table(run["$defs"]["Result"])),
    ]


def generated():
    """Return the text of each generated file, by its path."""
    return {
        CHECKOUT / "docs/reference/flags.md": "\n\n".join(flags_page()) + "\n",
        CHECKOUT / "docs/reference/json.md": "\n\n".join(json_page()) + "\n",
        CHECKOUT / "matrix.schema.json": json.dumps(study_schema(), indent=2) + "\n",
    }


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text, encoding="utf-8")
        print(f"wrote {path.relative_to(CHECKOUT)}")
