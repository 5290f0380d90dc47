import json

from hypothesis import given, settings
from hypothesis import strategies as st

from repromatrix.search.revive.imports import Imports, OwnModules
from repromatrix.system.imports import MAX_SOURCE_BYTES


def imports_of(folder, files, *command):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    modules = OwnModules(folder, files)
    return modules.imports(modules.program_files(command))


def test_imports_are_followed_through_the_repositorys_own_modules(tmp_path):
    files = {
        "pkg/__init__.py": "from . import model",
        "pkg/__main__.py": "import os, flax.linen\ndef plot():\n    from .plots import draw",
        "pkg/model.py": "from jax import numpy\ntry:\n    import wandb\nexcept ImportError: pass",
        "pkg/plots.py": "from pylab import *",
        "unused.py": "import torch",
    }
    found = imports_of(tmp_path, files, "python", "-m", "pkg")
    assert found.certain == {"flax.linen", "jax.numpy"}
    assert (found.possible - found.certain, found.has_star) == ({"wandb", "pylab"}, True)


def test_a_notebook_is_read_cell_by_cell(tmp_path):
    sources = ["%matplotlib inline\n!pip install x\nimport optax", "not python at all!"]
    cells = [{"cell_type": "code", "source": each.splitlines(True)} for each in sources]
    found = imports_of(tmp_path, {"a.ipynb": json.dumps({"cells": cells})}, "a.ipynb")
    assert found.certain == {"optax"}


def test_a_file_for_another_python_still_shows_its_imports(tmp_path):
    text = "import jax, six  # both\nfrom flax import (\n    linen,\n)\nprint 'old'"
    found = imports_of(tmp_path, {"a.py": text}, "a.py")
    assert found == Imports(possible={"jax", "six", "flax.linen"})


def test_a_huge_file_is_not_parsed(tmp_path):
    text = "import jax\n" + "#" * MAX_SOURCE_BYTES
    assert imports_of(tmp_path, {"a.py": text}, "python", "a.py") == Imports()


@settings(derandomize=True, database=None, deadline=None)
@given(st.binary() | st.text('from .import*ab \n{}[]":').map(str.encode))
def test_a_damaged_file_hides_only_its_own_imports(tmp_path_factory, damage):
    files = {"a.py": "import b, jax", "b.py": damage, "c.ipynb": damage}
    assert "jax" in imports_of(tmp_path_factory.mktemp("r"), files, "a.py", "c.ipynb").certain
