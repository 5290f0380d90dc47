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

With `--json`, a command prints one JSON document. This page lists the keys of each. For a program
that checks them, `repromatrix schema COMMAND` prints the same as a JSON Schema.

Later releases may add keys, so ignore any that you do not know. A file from an earlier release may
lack the newer ones. [Verdicts](verdicts.md) explains the outcomes."""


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


def type_of(schema):
    """Describe a value's type in words, with links to the objects in it."""
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        return f"[{name}](#{name.lower()})"
    if "anyOf" in schema:
        return " or ".join(map(type_of, schema["anyOf"]))
    if "enum" in schema:
        return " or ".join(f'`"{each}"`' for each in schema["enum"])
    if "prefixItems" in schema:
        return f"[{', '.join(map(type_of, schema['prefixItems']))}]"
    if "items" in schema:
        return f"list of {type_of(schema['items'])}"
    if isinstance(schema.get("additionalProperties"), dict):
        return f"map to {type_of(schema['additionalProperties'])}"
    return schema.get("format", schema["type"])


def describe(schema):
    blocks = [" ".join(schema["description"].split())] if "description" in schema else []
    if "enum" in schema:
        return [*blocks, f"One of {', '.join(f'`{each}`' for each in schema['enum'])}."]
    rows = [
        (f"`{key}`", type_of(value), value.get("description", ""))
        for key, value in schema["properties"].items()
    ]
    return [*blocks, table(["Key", "Type", "Meaning"], rows)]


def json_page():
    printed_by = defaultdict(list)
    for command, model in DOCUMENTS.items():
        printed_by[model].append(command)
    schemas = {model: document_schema(commands[0]) for model, commands in printed_by.items()}
    parts = {name: x for schema in schemas.values() for name, x in schema.get("$defs", {}).items()}

    index = [
        (", ".join(f"`{x}`" for x in commands), type_of({"$ref": model.__name__}))
        for model, commands in printed_by.items()
    ]
    blocks = [NOTICE, JSON_OPENING, table(["Command", "Prints"], index)]
    blocks += ["The file `results.json` is a [Run](#run) too.", "## Documents"]
    for model, schema in schemas.items():
        parts.pop(model.__name__, None)
        blocks += [f"### {model.__name__}", *describe(schema)]
    blocks.append("## Parts of documents")
    for name, schema in sorted(parts.items()):
        blocks += [f"### {name}", *describe(schema)]
    return blocks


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
