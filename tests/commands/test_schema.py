import json
import re

import pytest
import typer
import yaml
from jsonschema import validators

from repromatrix import InputError
from repromatrix.cli import build_app
from repromatrix.commands.json_schemas.described import listed_descriptions
from repromatrix.commands.json_schemas.documents import DOCUMENTS, document_schema
from repromatrix.commands.json_schemas.study import study_schema
from repromatrix.search.bisect.answer import Measurement
from repromatrix.study.load import load_study
from rigs.user_folder import CHECKOUT


def mistakes(schema, document):
    validator = validators.validator_for(schema, default=None)
    validator.check_schema(schema)
    return [error.message for error in validator(schema).iter_errors(document)]


def as_an_editor_reads(text):
    """Return YAML as JSON's types, in which a date is text and so is every key."""
    return json.loads(json.dumps(yaml.safe_load(text), default=str))


def objects_in(schema):
    named = {schema["title"]: schema, **schema.get("$defs", {})}
    return {name: each for name, each in named.items() if "properties" in each}


def closed(command):
    """Return a command's schema, changed so that it refuses any key that it does not list."""
    schema = document_schema(command)
    for each in objects_in(schema).values():
        each["additionalProperties"] = False
    return schema


def test_every_study_in_the_repository_and_the_manual_validates():
    patterns = ("matrix.yaml", "repros/*/matrix.yaml", "tests/formats/*/matrix.yaml")
    texts = [file.read_text() for pattern in patterns for file in CHECKOUT.glob(pattern)]
    for page in (CHECKOUT / "README.md", *CHECKOUT.glob("docs/**/*.md")):
        blocks = re.findall(r"```yaml\n(.*?)```", page.read_text(encoding="utf-8"), re.S)
        texts += [block for block in blocks if re.search(r"^repros:", block, re.M)]
    assert len(texts) > 10
    schema = study_schema()
    assert {x: found for x in texts if (found := mistakes(schema, as_an_editor_reads(x)))} == {}


def test_the_loaders_shorthands_validate(user):
    text = """
        title:
        as_of: 2024-03-01
        indexes: {lib: "https://example.org/lib"}
        matrix:
          python: 3.10
          env:FAST: [null, 1, true]
          arg:--size:
          exclude: [{env:FAST: null}]
        quick: {repro: a}
        settings: {slurm_time: 600}
        diagnoses: [{id: x, type: KeyError, cause: c, remedy: r, if_mentioned: [[a, b]]}]
        repros:
          a: &common
            command: python -c pass
            requires: flax
            args: 3
            env: {DEBUG: 1}
            memory: 8G
            timeout: 90
            pass_after: 1m
            install:
            expect: {signal: 11}
            bounds: {loss: finite, time: {max: 1.5}}
            find_links: [{lib: "https://example.org/wheels"}, "https://example.org/more"]
          b: {<<: *common, timeout: 5m, script: null, resolve_only: false}
          c: {resolve_only: true, requires: [flax], matrix: {include: [{flax: 0.8}]}}
    """
    file = user.write("matrix.yaml", text)
    assert len(load_study(file).repros) == 3
    assert mistakes(study_schema(), as_an_editor_reads(file.read_text())) == []


@pytest.mark.parametrize(
    ("top", "repro"),
    [
        ("matirx: {}", "command: x"),
        ("python: [3.11]", "command: x"),
        ("format: 2", "command: x"),
        ("matrix: [python]", "command: x"),
        ("matrix: {jax: []}", "command: x"),
        ("matrix: {jax: null}", "command: x"),
        ("matrix: {'env:A B': 1}", "command: x"),
        ("exclude: {python: 3.11}", "command: x"),
        ("cuda_libraries: wheel", "command: x"),
        ("settings: {idnex: x}", "command: x"),
        ("settings: {cache: elsewhere}", "command: x"),
        ("diagnoses: [{id: x, type: KeyError}]", "command: x"),
        ("", "requires: [flax]"),
        ("", "command: x, script: r.py"),
        ("", "command: x, require: [flax]"),
        ("", "command: x, requires: {flax: 0.8}"),
        ("", "command: x, expect: TypeError"),
        ("", "command: x, expect: {kind: TypeError}"),
        ("", "command: x, env: [A=1]"),
        ("", "command: x, repeat: 0"),
        ("", "command: x, memory: 8"),
        ("", "command: x, network: maybe"),
        ("", "command: x, bounds: {loss: 3}"),
    ],
)
def test_a_mistake_is_refused_by_the_schema_and_the_loader_alike(user, top, repro):
    user.write("r.py", "")
    text = f"{top}\nrepros: {{r: {{{repro}}}}}"
    assert mistakes(study_schema(), as_an_editor_reads(text))
    with pytest.raises(InputError):
        load_study(user.write("matrix.yaml", text))


def test_the_study_that_init_writes_names_a_schema_that_it_meets(user):
    printed = user.json("init", "study")
    assert mistakes(closed("init"), printed) == []
    text = (user.folder / "study/matrix.yaml").read_text()
    (name,) = re.findall(r"\A# yaml-language-server: \$schema=(\S+)\n", text)
    schema = (user.folder / "study" / name).read_text()
    assert schema == user.cli("schema").stdout
    assert mistakes(json.loads(schema), as_an_editor_reads(text)) == []


def test_the_published_results_validate_and_damaged_ones_do_not(user):
    schema = user.json("schema", "run")
    run = json.loads((CHECKOUT / "reports/published/results.json").read_text())
    assert mistakes(schema, run) == []
    assert mistakes(schema, run | {"results": [run["results"][0] | {"outcome": "fine"}]})


def test_an_unknown_name_gets_a_suggestion(user):
    assert "'bisect'" in user.cli("schema", "bisec", code=2).stderr


def test_a_measured_nan_validates():
    nan = Measurement(name="loss", noisy=False, good=1, bad=float("nan"), ratio=None)
    schema = document_schema("bisect")["$defs"]["Measurement"]["properties"]["bad"]
    document = {"$schema": document_schema("bisect")["$schema"], **schema}
    assert mistakes(document, json.loads(nan.model_dump_json())["bad"]) == []
    assert mistakes(document, "much")


def test_every_command_with_json_has_a_schema():
    commands = typer.main.get_command(build_app("")).commands
    with_json = {name for name, x in commands.items() if any("--json" in p.opts for p in x.params)}
    assert with_json - {"schema"} == set(DOCUMENTS)


def test_every_key_is_described_and_no_description_is_left_over():
    study = study_schema()
    objects = {"settings": study["properties"]["settings"]}
    for schema in (study, *map(document_schema, DOCUMENTS)):
        objects |= objects_in(schema)
    keys = [(name, *item) for name, x in objects.items() for item in x["properties"].items()]
    assert [f"{name}.{key}" for name, key, value in keys if "description" not in value] == []
    used = {(key, value["description"]) for _, key, value in keys}
    listed = {
        item for name, x in listed_descriptions().items() if name != "axes" for item in x.items()
    }
    assert listed - used == set()
