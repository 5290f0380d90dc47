"""Run a GitHub workflow here: its shell steps for real, and its actions as copies of folders."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import yaml

_STRING_OR_NAME = re.compile(r"'[^']*'|[a-z]+(?:\.[\w-]+)+")


class GitHub:
    """A bare repository with its cache, its Pages site and a record of the pipx and gh commands."""

    def __init__(self, folder):
        self.folder, self.origin, self.cache = folder, folder / "origin.git", folder / "cache"
        self.site, self.calls = folder / "site", folder / "calls"
        subprocess.run(["git", "init", "-q", "--bare", "-b", "main", self.origin], check=True)
        (folder / "bin").mkdir()
        for name in ("pipx", "gh"):
            (folder / "bin" / name).write_text(f'#!/bin/sh\necho {name} "$@" >> "{self.calls}"\n')
            (folder / "bin" / name).chmod(0o755)
        self.path = [folder / "bin", Path(sys.executable).parent]

    def run(self, event, branch="main", variables=None, lost_part=None):
        """Return each job's `result`, `outputs` and `log`."""
        show = ["git", "-C", self.origin, "show", f"{branch}:.github/workflows/compatibility.yml"]
        workflow = yaml.safe_load(subprocess.check_output(show))
        assert event in workflow[True]  # YAML reads `on` as true
        self.branch, self.artifacts = branch, Path(tempfile.mkdtemp(dir=self.folder))
        github = {
            "event_name": event,
            "ref": "refs/pull/1/merge" if event == "pull_request" else f"refs/heads/{branch}",
            "event": {} if event == "schedule" else {"repository": {"default_branch": "main"}},
        }
        jobs = {}
        for name, job in workflow["jobs"].items():
            wanted = job.get("needs", [])
            needs = {x: jobs[x] for x in ([wanted] if isinstance(wanted, str) else wanted)}
            context = {"github": github, "needs": needs, "env": workflow["env"], "vars": variables}
            jobs[name] = done = {"result": "skipped", "outputs": {}, "log": ""}
            if _goes_ahead(job, context, all(x["result"] == "success" for x in needs.values())):
                done["result"] = "success"
                matrix = job.get("strategy", {}).get("matrix")
                for part in _evaluate(matrix[3:-2], context)["include"] if matrix else [{}]:
                    if part.get("part", 0) != lost_part:
                        self._run_job(job, context | {"matrix": part}, done)
        return {name: SimpleNamespace(**done) for name, done in jobs.items()}

    def _run_job(self, job, context, done):
        work, temp = (Path(tempfile.mkdtemp(dir=self.folder)) for _ in range(2))
        context |= {"steps": {}, "runner": {"temp": temp}}
        ok = True
        for step in job["steps"]:
            if not _goes_ahead(step, context, ok):
                continue
            if "uses" in step:
                given = {k: _fill(x, context) for k, x in step.get("with", {}).items()}
                outputs = self._act(step["uses"].partition("@")[0], given, work)
            else:
                (written := temp / "outputs").write_text("")
                env = os.environ | context["env"]
                env |= {k: _fill(x, context) for k, x in step.get("env", {}).items()}
                env |= {"RUNNER_TEMP": str(temp), "GITHUB_OUTPUT": str(written)}
                env["PATH"] = os.pathsep.join([*map(str, self.path), env["PATH"]])
                shell = subprocess.run(
                    ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
                    cwd=work / _fill(step.get("working-directory", "."), context),
                    env=env,
                    capture_output=True,
                    text=True,
                )
                done["log"] += shell.stdout + shell.stderr
                ok = ok and not shell.returncode
                outputs = dict(line.split("=", 1) for line in written.read_text().splitlines())
            context["steps"][step.get("id")] = {"outputs": outputs}
        done["outputs"] = {k: _fill(x, context) for k, x in job.get("outputs", {}).items()}
        if not ok:
            done["result"] = "failure"

    def _act(self, action, given, work):
        path = work / given.get("path", "")
        match action.removeprefix("actions/"):
            case "checkout":
                depth = [] if given.get("fetch-depth") == "0" else ["--depth=1", "--no-tags"]
                clone = ["git", "clone", "-q", *depth, "-b", self.branch, self.origin.as_uri()]
                subprocess.run([*clone, work], check=True)
            case "cache/restore" if self.cache.exists():
                _copy(self.cache, path)
                return {"cache-matched-key": "compatibility-1"}
            case "cache/save":
                _copy(path, self.cache)
            case "upload-artifact":
                _copy(path, self.artifacts / given["name"])
            case "download-artifact" if "name" in given:
                _copy(self.artifacts / given["name"], path)
            case "download-artifact":
                for each in self.artifacts.glob(given["pattern"]):
                    _copy(each, path / each.name)
            case "upload-pages-artifact":
                _copy(path, self.site)
        return {}


def _copy(source, folder):
    folder.mkdir(parents=True, exist_ok=True)
    if source.is_file():
        shutil.copy(source, folder)
    else:
        shutil.copytree(source, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*"))


def _goes_ahead(step, context, all_is_well):
    condition = step.get("if", "True").removeprefix("${{").removesuffix("}}")
    return (all_is_well or "cancelled()" in condition) and _evaluate(condition, context)


def _fill(value, context):
    return re.sub(r"\$\{\{(.*?)}}", lambda found: str(_evaluate(found[1], context)), str(value))


def _evaluate(expression, context):
    def look_up(name):
        value = context
        for key in name.split("."):
            value = (value or {}).get(key, "")
        return value

    code = _STRING_OR_NAME.sub(lambda x: x[0] if x[0][0] == "'" else f"at({x[0]!r})", expression)
    code = code.replace("!cancelled()", "True").replace("&&", "and").replace("||", "or")
    return eval(code.strip(), {"at": look_up, "fromJSON": json.loads, "format": str.format})
