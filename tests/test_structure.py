"""The promises to other programs, and the seams at which the package is extended."""

import ast
import json
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import repromatrix
from repromatrix.backends import BACKENDS
from repromatrix.backends.venv.backend import VenvBackend
from repromatrix.frameworks import FRAMEWORKS
from repromatrix.frameworks.protocol import Framework, Stack

PACKAGE = Path(repromatrix.__file__).parent
DESCRIBE_INTERFACE = """
import inspect, json, sys, dataclasses, pydantic, typer, repromatrix
import repromatrix.api as api
try:
    from repromatrix.cli import build_app
except ImportError:
    from repromatrix.cli.app import build_app

def keys(schema, path):
    for name, model in {"": schema, **schema.get("$defs", {})}.items():
        yield from (f"{path} key {key}" for key in model.get("properties", {}))

found = []
for name, command in typer.main.get_command(build_app("")).commands.items():
    found += [f"{name} {flag}" for each in command.params for flag in each.opts]
for name in repromatrix.__all__:
    thing = getattr(repromatrix, name)
    if inspect.isfunction(thing):
        parameters = inspect.signature(thing).parameters.values()
        found += [f"{name}({each.name}={each.default})" for each in parameters]
    else:
        found += [f"{name}.{each}" for each in dir(thing) if not each.startswith("_")]
        if issubclass(thing, pydantic.BaseModel):
            found += keys(thing.model_json_schema(), name)
for kind in (api.Selection, api.Execution):
    found += [f"keyword {each.name}={each.default}" for each in dataclasses.fields(kind)]
print(json.dumps(found))
"""


def test_the_first_releases_flags_names_and_keywords_remain(released):
    old = json.loads(released.python("-c", DESCRIBE_INTERFACE))
    new = json.loads(subprocess.check_output([sys.executable, "-c", DESCRIBE_INTERFACE]))
    assert len(old) > 300
    assert not set(old) - set(new)


def paths_in(document, path=""):
    if isinstance(document, dict):
        return {path}.union(*(paths_in(x, f"{path}.{key}") for key, x in document.items()))
    if isinstance(document, list):
        return {path}.union(*(paths_in(x, f"{path}[]") for x in document))
    return {path}


def test_the_first_releases_documents_and_dockerfiles_remain(
    user, index, released, own_cache, monkeypatch
):
    index.add_history("lib", ["", "1 / 0"])
    variables = (
        "python cuda cuda_libraries base_image uv_image prefix ca_bundle locked apt project_tries"
    )
    shown = "".join(f"{{{{ {name} }}}} " for name in variables.split())
    shown += "{% for x in shared_layers + own_layers %}{{ x.title, x.files, x.tries }}{% endfor %}"
    for name in ("cpu", "cuda"):
        blocks = "".join(
            f"{{% block {x} %}}{shown}{{% endblock %}}" for x in ("title", "base", "extra")
        )
        user.write(
            f"own/{name}.Dockerfile.j2", f'{{% extends "built-in/{name}.Dockerfile.j2" %}}{blocks}'
        )
    user.study(
        "import lib", {"lib": "*", "cuda": ["cpu", "12"]}, {"settings": {"templates": "own"}}
    )
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)  # which that release put in an export
    one = ("--backend=venv", "--only=cuda=cpu")
    for words in (
        ("plan", *one),
        ("build", *one),
        ("bisect", *one, "--good=1.0"),
        ("blame", *one, "--bad=lib=2.0"),
        ("export", *one, "--only=lib=1.0"),
        ("gc",),
        ("render",),
    ):
        shutil.rmtree(".repromatrix", ignore_errors=True)
        out = ["--out=old"] * (words[0] in ("export", "render"))
        old = json.loads(released.cli(*words, "--json", *out))
        new = user.json(*words, *["--out=new"] * len(out))
        assert not paths_in(old) - paths_in(new), words
    old, new = (
        {str(x.relative_to(folder)): x.read_bytes() for x in folder.rglob("*") if x.is_file()}
        for folder in (user.folder / "old", user.folder / "new")
    )
    # A folder and an export have gained lists of their files.
    del new[".repromatrix-files"]
    new["README.md"] = re.sub(rb"(?s)## Files\n\n```.*?```\n\n", b"", new["README.md"])
    assert (new, sum(name.endswith("Dockerfile") for name in old)) == (old, 5)


@pytest.mark.parametrize(
    ("home", "names"),
    [("frameworks", {"jax", "jaxlib"}), ("backends", {"docker", "venv", "existing"})],
)
def test_no_logic_elsewhere_compares_with_these_names(home, names):
    modules = [x for x in PACKAGE.rglob("*.py") if x.relative_to(PACKAGE).parts[0] != home]
    found = [
        f"{module.name}:{node.lineno}"
        for module in modules
        for node in ast.walk(ast.parse(module.read_text()))
        if isinstance(node, ast.Compare | ast.MatchValue)
        and any(isinstance(x, ast.Constant) and x.value in names for x in ast.walk(node))
    ]
    assert (len(modules) > 100, found) == (True, [])


def test_a_framework_is_one_class_and_one_line(user, index, monkeypatch):
    class Tensors(Framework):
        name = "tensors"
        guest = user.write("guest.py", "")

        def is_companion(self, package):
            return package == "tensors-core"

        def needs_companions(self, excludes):
            return True

        def stack_planner(self, sources, *, can_use_conda):
            def plan(request):
                wanted, core = request.requirements, f"tensors-core=={request.version}"
                return Stack(replace(wanted, requires=(*wanted.requires, core)))

            return plan

    monkeypatch.setitem(FRAMEWORKS, "tensors", Tensors())
    index.add_history("tensors", [""] * 3)
    index.add_history("tensors-core", ["", "", "1 / 0"])
    user.study("import tensors_core", requires=["tensors<3"])
    assert user.one().packages == {"tensors": "2.0", "tensors-core": "2.0"}
    user.study("import tensors_core")
    answer = repromatrix.bisect(package="tensors", good="1.0", backend="venv")
    assert [(c.package, c.first_bad) for c in answer.culprits] == [("tensors", "3.0")]


def test_a_backend_is_one_class_and_one_line(user, index, monkeypatch):
    class Other(VenvBackend):
        name = "other"

    monkeypatch.setitem(BACKENDS, "other", Other)
    user.study("")
    assert [(r.backend, r.cached) for x in ("venv", "other") for r in user.run(backend=x)] == [
        ("venv", False),
        ("other", False),
    ]
