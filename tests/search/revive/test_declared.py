"""What a repository declares in other places than a plain list holds in the first attempt."""

import json

from rigs.index import buildable_files


def test_a_notebook_s_install_lines_count(repo, index):
    index.add_history("oddity", ["", "1 / 0"])
    cells = [{"cell_type": "code", "source": "%pip install -q oddity==1.0"}]
    repo.commit("import oddity", **{"demo.ipynb": json.dumps({"cells": cells})})
    answer = repo.revive(command=["python", "train.py", "demo.ipynb"])
    assert (answer.packages, answer.changes) == ({"oddity": "1.0"}, [])


def test_uv_s_overrides_count(repo, index):
    index.add("lib", "1.0", requires=["dep<2"])
    index.add_history("dep", ["1 / 0", ""])
    files = buildable_files("app", "1", requires=["lib"])
    files["pyproject.toml"] += '[project]\nname = "app"\nversion = "1"\ndependencies = ["lib"]\n'
    files["pyproject.toml"] += '[tool.uv]\noverride-dependencies = ["dep==2.0"]'
    repo.commit("import dep", **files)
    answer = repo.revive()
    assert (answer.revived, answer.packages["dep"], answer.changes) == (True, "2.0", [])
