"""An attempt's own folder: what goes into it, and what is read from it afterwards."""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

from repromatrix import guest
from repromatrix.digest import digest
from repromatrix.inputs.snapshot import Inputs
from repromatrix.runner.job import Job
from repromatrix.study.cells import wants_gpu
from repromatrix.system.folders import hold, remove_tree
from repromatrix.system.machine import total_memory
from repromatrix.system.textfile import write_atomically

GUEST = Path(guest.__file__).parent
SENT = "sent"
_PROGRAMS = ("probe.py", "supervisor.py", "notebook.py")
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy")


@cache
def guest_version() -> str:
    return digest([(GUEST / name).read_text("utf-8") for name in (*_PROGRAMS, "probe.pth")])


def passed_variables(job: Job) -> dict[str, str]:
    return {name: os.environ[name] for name in job.repro.spec.pass_env if name in os.environ}


def default_memory() -> int:
    return total_memory() * 4 // 5


class Attempt:
    def __init__(self, folder: Path, job: Job, inputs: Inputs, seed: int) -> None:
        self.folder = folder
        self.job = job
        self.inputs = inputs
        self.seed = seed
        self.aliases = {str(folder): "<attempt>"}
        """Paths that differ from run to run, and what to call them in results."""

    def neutral(self, text: str) -> str:
        for path, alias in self.aliases.items():
            text = text.replace(path, alias)
            if "│" in text:  # rich breaks a long path wherever its box ends
                text = re.sub("(?: │\n│ )?".join(map(re.escape, path)), alias, text)
        return text

    def fill(self) -> None:
        folder, inputs = self.folder, self.inputs
        for name in ("home", "tmp", "record", "guest"):
            (folder / name).mkdir()
        for name in _PROGRAMS:
            shutil.copyfile(GUEST / name, folder / "guest" / name)
        # A lone script also finds its files in the working folder, as it does when run by hand.
        parts = {
            "repro": inputs.script,
            "work": inputs.work or inputs.script,
            "source": inputs.source,
        }
        for name, part in parts.items():
            if part:
                shutil.copytree(part.path, folder / name, symlinks=True)

    def write_order(
        self, root: str, prefix: str, *, memory: int | None, follows_harness: bool = True
    ) -> list[str]:
        """Give the supervisor's command. `root` is this folder as the cell sees it."""
        spec = self.job.repro.spec
        order = {
            "argv": self.argv(root, prefix),
            "prefix": prefix,
            "timeout": spec.time_limit,
            "survive": spec.pass_after if isinstance(spec.pass_after, float) else None,
            "await": spec.pass_after if isinstance(spec.pass_after, str) else None,
            "memory": memory,
            "follows_harness": follows_harness,
        }
        write_atomically(self.folder / "order.json", json.dumps(order))
        return [f"{prefix}/bin/python", "-I", "-S", f"{root}/guest/supervisor.py", root]

    def argv(self, root: str, prefix: str) -> list[str]:
        spec, name = self.job.repro.spec, self.inputs.script_name
        if name is None:
            return [*spec.command, *spec.args]
        runner = [f"{root}/guest/notebook.py"] if name.endswith(".ipynb") else []
        script = f"{root}/{'repro' if self.inputs.script else 'work'}/{name}"
        return [f"{prefix}/bin/python", *runner, script, *spec.args]

    def variables(self, root: str, backends_own: Mapping[str, str]) -> dict[str, str]:
        """All that the program gets: nothing of the host's comes unasked."""
        spec = self.job.repro.spec
        variables = {
            "HOME": f"{root}/home",
            # A socket's path, as multiprocessing makes them here, may not pass 107 bytes.
            "TMPDIR": f"{root}/tmp" if len(root) < 70 else "/tmp",
            "USER": "repromatrix",
            "LANG": "C.UTF-8",
            "PYTHONUNBUFFERED": "1",
            "PYTHONFAULTHANDLER": "1",
            "MPLBACKEND": "Agg",
            **{name: os.environ[name] for name in _PROXIES if spec.network and name in os.environ},
            **backends_own,
            **program_variables(self.job, self.seed),
            **passed_variables(self.job),
            "REPROMATRIX_WILL_STOP": "1" if spec.pass_after else "",
            "REPROMATRIX_ATTEMPT": root,
            "REPROMATRIX_PROBE": f"{root}/guest/probe.py",
        }
        _prepend(variables, "PYTEST_PLUGINS", "_repromatrix_probe", ",")
        if self.inputs.source:
            has_src = any(name.startswith("src/") for name in self.inputs.source.files)
            _prepend(
                variables, "PYTHONPATH", f"{root}/source" + f":{root}/source/src" * has_src, ":"
            )
        return variables


def program_variables(job: Job, seed: int) -> dict[str, str]:
    spec = job.repro.spec
    variables = {
        "REPROMATRIX_DEVICE": "gpu" if wants_gpu(job.cell) else "cpu",
        "REPROMATRIX_SEED": str(seed),
        "PYTHONHASHSEED": str(seed),
        **({} if wants_gpu(job.cell) else {"CUDA_VISIBLE_DEVICES": ""}),
        **spec.env,
    }
    if spec.devices > 1 and not wants_gpu(job.cell):
        flag = f"--xla_force_host_platform_device_count={spec.devices}"
        _prepend(variables, "XLA_FLAGS", flag, " ")
    return variables


def _prepend(variables: dict[str, str], name: str, value: str, separator: str) -> None:
    variables[name] = separator.join(filter(None, (value, variables.get(name))))


@contextmanager
def new_attempt(parent: Path, key: str, job: Job, inputs: Inputs, seed: int) -> Iterator[Attempt]:
    """Take up the attempt that a lost run sent to a cluster, or else begin one."""
    prefix = key[:12]
    parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        for folder in (mark.parent for mark in parent.glob(f"{prefix}*/{SENT}")):
            with suppress(BlockingIOError):
                stack.enter_context(hold(folder / "alive", wait=False))
                break
        else:
            folder = Path(tempfile.mkdtemp(prefix=prefix, dir=parent))
            stack.enter_context(hold(folder / "alive"))
        stack.callback(remove_tree, folder)
        attempt = Attempt(folder, job, inputs, seed)
        if not (folder / SENT).exists():
            attempt.fill()
        yield attempt
