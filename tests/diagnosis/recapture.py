"""Make the logs in captures/ again from the recipes in captures/manifest.yaml.

    python tests/diagnosis/recapture.py [--source flightning=PATH] [NAME ...]

Each recipe gets a scratch environment, so this needs the package index, some minutes, and the
recipe's Python on PATH.
"""

import argparse
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import yaml
from uv import find_uv_bin

CAPTURES = Path(__file__).with_name("captures")
REPROS = Path(__file__).parents[2] / "repros"
KEPT_AT_EACH_END = 70


def install(recipe, work):
    uv = find_uv_bin()
    venv = [uv, "venv", "-q", "--no-python-downloads", "-p", recipe["python"], work / "env"]
    subprocess.run(venv, check=True)
    pip = [uv, "pip", "install", "-q", "-p", work / "env"]
    if "packages" in recipe:
        dated = ["--exclude-newer", recipe["as_of"], "--exclude-newer-package", "jaxlib=false"]
        subprocess.run([*pip, *dated, *recipe["packages"].split()], check=True)
    if "no_deps" in recipe:
        subprocess.run([*pip, "--no-deps", *recipe["no_deps"].split()], check=True)


def run(recipe, work, sources):
    if "code" in recipe:
        (work / "bug.py").write_text(recipe["code"] + "\n")
    if "repro" in recipe:
        shutil.copy(REPROS / recipe["repro"] / "repro.py", work / "bug.py")
    folders = [work / "env/bin", Path(find_uv_bin()).parent, os.environ["PATH"]]
    variables = {"PATH": os.pathsep.join(map(str, folders)), "VIRTUAL_ENV": str(work / "env")}
    if "source" in recipe:
        variables |= {"PYTHONPATH": sources[recipe["source"]], "PYTHONDONTWRITEBYTECODE": "1"}
    return subprocess.run(
        shlex.split(recipe.get("command", "python bug.py")),
        cwd=work,
        env=os.environ | variables | recipe.get("env", {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=300,
    ).stdout


def neutral(log, work, sources):
    for checkout in sources.values():
        # A checkout's licence may not be ours, so its source lines are left out.
        log = re.sub(rf'(  File "{re.escape(checkout)}.*\n)(?:    .*\n)+', r"\1", log)
        log = log.replace(checkout, "/src/upstream")
    # The same length keeps rich's boxes square.
    log = log.replace(str(work), "/home/user/project".ljust(len(str(work)), "_"))
    log = re.sub(r"/[\w./-]*/\.pyenv/versions/[\d.]+", "/usr", log)
    log = re.sub(r"/[\w./-]*/builds-v0/\.tmp\w+", "/build", log)
    log = re.sub(r"https?://[\w.:-]*(?:pypi|pythonhosted)[\w.:-]*", "https://index.example", log)
    log = re.sub(r"(?m)^(?:Looking in (?:links|indexes):|WARNING: Location) .*\n", "", log)
    lines = log.splitlines(keepends=True)
    if len(lines) > 2 * KEPT_AT_EACH_END:
        lines[KEPT_AT_EACH_END:-KEPT_AT_EACH_END] = []
    return "".join(lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--source", action="append", default=[], metavar="NAME=PATH")
    options = parser.parse_args()
    sources = dict(source.split("=", 1) for source in options.source)
    recipes = yaml.safe_load((CAPTURES / "manifest.yaml").read_text())["captured"]
    for name in options.names or recipes:
        recipe = recipes[name]
        if "source" in recipe and recipe["source"] not in sources:
            print(f"{name}: skipped; needs --source {recipe['source']}=PATH")
            continue
        with tempfile.TemporaryDirectory(prefix="logs-") as scratch:
            work = Path(scratch)
            try:
                install(recipe, work)
                log = neutral(run(recipe, work, sources), work, sources)
            except subprocess.SubprocessError as error:
                print(f"{name}: not captured: {error}", flush=True)
                continue
        (CAPTURES / f"{name}.log").write_text(log)
        print(f"{name}: {len(log)} characters", flush=True)


if __name__ == "__main__":
    main()
