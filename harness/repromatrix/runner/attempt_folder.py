"""An attempt's own folder: the files, the command and the variables that the program gets."""

import json
import os
import re
import shutil
from collections.abc import Sequence
from contextlib import suppress
from importlib.util import cache_from_source
from pathlib import Path

from repromatrix.backends.build_access import PROXIES
from repromatrix.backends.protocol import CellView
from repromatrix.errors import UnavailableError
from repromatrix.frameworks import FRAMEWORKS
from repromatrix.guest import GUEST, supervisor  # noqa: F401 (so that it has bytecode to copy)
from repromatrix.guest.accesses import is_below
from repromatrix.guest.lazy_copy import place
from repromatrix.inputs.program_files import SOURCE, ProgramFiles
from repromatrix.inputs.working_copy import WorkingCopy
from repromatrix.quantities import format_size
from repromatrix.study.job import RECORD, STDERR, STDOUT, USES, Program
from repromatrix.study.model import Mount
from repromatrix.system.textfile import write_atomically

_SUPERVISE = (
    "import sys; sys.path.insert(0, sys.argv[1]); import guest.supervisor as s; s.main(sys.argv[1])"
)
MAX_OUTPUT_BYTES = 256 << 20


class AttemptFolder:
    def __init__(
        self,
        folder: Path,
        program: Program,
        files: ProgramFiles,
        seed: int,
        *,
        watch: bool = True,
        shell: Sequence[str] = (),
    ) -> None:
        """With `shell`, that command runs on this terminal in the program's place."""
        self.folder = folder
        self.program = program
        self.files = files
        self.cwd = f"files{files.cwd}"
        self.script = files.script and f"files{os.path.realpath(files.script)}"
        self.aliases: dict[str, str] = {}
        self.root = str(folder)
        """The folder's path as the program sees it."""
        self._seed = seed
        self._watch = watch
        self._shell = shell

    def fill(self, copy: WorkingCopy) -> None:
        folder = self.folder
        guest = ("guest/contents", "guest/frameworks", "guest/hook", "guest/recorder")
        for name in ("home", "tmp", "record", "kept", "guest/__pycache__", *guest):
            (folder / name).mkdir(parents=True)
        for path in GUEST.glob("*.py"):
            _copy_module(path, folder / "guest")
        for name in ("sitecustomize.py", "probe.pth"):
            shutil.copyfile(GUEST / name, folder / "guest/hook" / name)
        for name, framework in FRAMEWORKS.items():
            shutil.copyfile(framework.guest, folder / f"guest/frameworks/{name}.py")
        for name, content in self.program.recorder.items():
            (folder / "guest/recorder" / name).write_bytes(content)
        for name in ("requests", "guest/answers", "guest/__init__.py"):
            (folder / name).write_bytes(b"")
        levels: dict[str, int] = {}
        root = f"{folder}/files"
        for entry in copy.first:
            place(root, entry, levels)
        by_path = {path.removeprefix(root): level for path, level in levels.items()}
        (folder / "levels.json").write_text(json.dumps(by_path))

    def prepare(self, view: CellView) -> tuple[list[str], dict[str, str]]:
        """Write the supervisor's order, and return its command and its variables."""
        self.root = view.root
        program, variables = self.program, self._variables(view)
        order = {
            "argv": list(self._shell) or self._argv(view),
            "interactive": bool(self._shell),
            "watch": self._watch,
            "on_host": view.root == str(self.folder),
            # A socket's path, as multiprocessing makes them there, may not pass 107 bytes.
            "short_tmp": len(view.root) >= 70 and variables.get("TMPDIR") == f"{view.root}/tmp",
            "covered": [view.prefix] if view.covered is None else view.covered,
            "folders": list(self.files.folders.values()),
            "mounts": [self._describe(mount, view) for mount in program.mounts],
            "cwd": f"{view.root}/{self.cwd}",
            "prefix": view.prefix,
            "python": view.python,
            # An image has variables of its own, which only the supervisor can take away.
            "unset": sorted(program.unset - variables.keys()),
            "timeout": program.time_limit,
            "survive": program.pass_after if isinstance(program.pass_after, float) else None,
            "await": program.pass_after if isinstance(program.pass_after, str) else None,
            "memory": view.memory,
            "keeps_streams": program.keeps_streams,
            "confined": program.is_confined,
        }
        write_atomically(self.folder / "order.json", json.dumps(order))
        return [view.python, "-I", "-S", "-B", "-c", _SUPERVISE, view.root], variables

    def written(self, patterns: Sequence[str]) -> dict[str, Path]:
        """Return the files that the program wrote, by the paths from its folder that match."""
        root, cwd = os.path.realpath(self.folder / "files"), self.folder / self.cwd
        mounts = [os.path.normpath(Path(self.files.cwd, x.target)) for x in self.program.mounts]
        found, size = {}, 0
        for path in sorted({path for pattern in patterns for path in cwd.glob(pattern)}):
            # A link that was made in a container must not lead us to a file of the host's.
            if not (is_below(real := os.path.realpath(path), root) and path.is_file()):
                continue
            own, status = real.removeprefix(root), path.stat()
            if not (any(is_below(own, x) for x in mounts) or _is_copy(status, self.files, own)):
                found[str(path.relative_to(cwd))] = path
                size += status.st_size
        if size > MAX_OUTPUT_BYTES:
            raise UnavailableError(
                f"the files to bring back from it take {format_size(size)}, and the limit is "
                f"{format_size(MAX_OUTPUT_BYTES)}; have it write less"
            )
        for name in (x for x in (STDOUT, STDERR, USES, RECORD) if x in patterns):
            path = self.folder.resolve() / name.removeprefix("<attempt>/")
            if path.is_file() and path.resolve() == path:
                write_atomically(
                    path, self.with_aliases(path.read_bytes().decode(errors="replace"))
                )
                found[name] = path
        return found

    def with_aliases(self, text: str) -> str:
        """Replace the paths that differ from run to run."""
        folders = sorted(self.files.folders.items(), key=lambda each: -len(each[1]))
        own = {f"{self.root}/files{path}": f"<attempt>/{name}" for name, path in folders}
        for path, alias in (own | {f"{self.root}/": "<attempt>/"} | self.aliases).items():
            text = text.replace(path, alias)
            if "│" in text:  # rich breaks a long path wherever its box ends
                text = re.sub("(?: │\n│ )?".join(map(re.escape, path)), alias, text)
        return text

    def _describe(self, mount: Mount, view: CellView) -> dict[str, object]:
        point = os.path.normpath(os.path.join(view.root, self.cwd, mount.target))
        host = os.path.realpath(mount.host)
        # Outside a container, the mount point is a link.
        seen_at = host if view.root == str(self.folder) else point
        return {"host": host, "point": point, "seen_at": seen_at, "writable": mount.writable}

    def _argv(self, view: CellView) -> list[str]:
        script = self.files.script
        if script is None:
            return [*self.program.command, *self.program.args]
        runner = [f"{view.root}/guest/notebook.py"] if script.endswith(".ipynb") else []
        return [view.python, *runner, f"{view.root}/files{script}", *self.program.args]

    def _variables(self, view: CellView) -> dict[str, str]:
        """Return all that the program gets. Nothing of the host's comes unasked."""
        program, root, folders = self.program, view.root, self.files.folders
        own = sorted((x for name, x in folders.items() if name != SOURCE), key=len, reverse=True)
        proxies = {k: x for k, x in os.environ.items() if k.lower() in (*PROXIES, "no_proxy")}
        defaults = {
            "HOME": f"{root}/home",
            "TMPDIR": f"{root}/tmp",
            "USER": "repromatrix",
            "LANG": "C.UTF-8",
            "PYTHONUNBUFFERED": "1",
            "PYTHONFAULTHANDLER": "1",
            "MPLBACKEND": "Agg",
            **(proxies if program.network else {}),
            **view.variables,
        }
        variables = {
            **{name: value for name, value in defaults.items() if name not in program.unset},
            **program_variables(program, self._seed),
            **program.passed,
            "REPROMATRIX_WILL_STOP": "1" if program.pass_after else "",
            "REPROMATRIX_ATTEMPT": root,
            "REPROMATRIX_OWN": "\n".join(f"{root}/files{folder}" for folder in own),
            "REPROMATRIX_PROBE": f"{root}/guest/probe.py",
        }
        if program.recorder:
            variables["REPROMATRIX_RECORD"] = "\n".join(
                f"{root}/files{x}" for x in folders.values()
            )
        if self._shell:
            variables["TERM"] = os.environ.get("TERM", "dumb")
        _prepend(variables, "PYTEST_PLUGINS", "_repromatrix_probe", ",")
        # A PATH of the user's own must still lead to the cell's programs first.
        if variables.get("PATH") not in (None, view.variables.get("PATH")):
            _prepend(variables, "PATH", view.programs or f"{view.prefix}/bin", ":")
        if source := folders.get(SOURCE):
            roots = [source, f"{source}/src"] if os.path.isdir(f"{source}/src") else [source]
            _prepend(variables, "PYTHONPATH", ":".join(f"{root}/files{x}" for x in roots), ":")
        if view.probe_on_path:
            _prepend(variables, "PYTHONPATH", f"{root}/guest/hook", ":")
        return variables


def program_variables(program: Program, seed: int) -> dict[str, str]:
    """Return the variables that the program needs wherever it runs, even without repromatrix."""
    defaults = {
        "REPROMATRIX_DEVICE": "gpu" if program.wants_gpu else "cpu",
        "REPROMATRIX_SEED": str(seed),
        "PYTHONHASHSEED": str(seed),
        **({} if program.wants_gpu else {"CUDA_VISIBLE_DEVICES": ""}),
    }
    variables = {name: value for name, value in defaults.items() if name not in program.unset}
    variables |= program.variables
    if program.devices > 1 and not program.wants_gpu:
        for framework in FRAMEWORKS.values():
            for name, flag in framework.simulate_devices(program.devices).items():
                _prepend(variables, name, flag, " ")
    return variables


def _copy_module(source: Path, folder: Path) -> None:
    """Copy a module with any bytecode of ours, which spares a Python like ours compiling it."""
    status, compiled = source.stat(), Path(cache_from_source(source))
    shutil.copyfile(source, folder / source.name)
    # Python uses bytecode only if it names the source's size and time.
    os.utime(folder / source.name, ns=(status.st_atime_ns, status.st_mtime_ns))
    with suppress(OSError):
        shutil.copyfile(compiled, folder / "__pycache__" / compiled.name)


def _is_copy(status: os.stat_result, files: ProgramFiles, path: str) -> bool:
    """Tell whether a file has the user's size and time, which a file system may round down."""
    node = files.files.node(path)
    if node is None or node.size != status.st_size:
        return False
    return 0 <= node.mtime_ns - status.st_mtime_ns < 2e9


def _prepend(variables: dict[str, str], name: str, value: str, separator: str) -> None:
    variables[name] = separator.join(filter(None, (value, variables.get(name))))
