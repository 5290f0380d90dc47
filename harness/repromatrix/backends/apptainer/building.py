"""Install a lock in an image file, or where a site allows no %post step, beside its base image."""

import os
import re
import shlex
import shutil
import tempfile
import threading
from dataclasses import replace
from pathlib import Path

from repromatrix.backends.apptainer.command import UNPACKS, Apptainer, exec_line
from repromatrix.backends.apptainer.environment import Built
from repromatrix.backends.attempt_mounts import Bind
from repromatrix.backends.build_context import PREFIX, render_context
from repromatrix.backends.host_git import lend_git
from repromatrix.backends.image_builds import blame_step, build_variables, lacks_python
from repromatrix.backends.local_packages import copy_local_packages
from repromatrix.backends.protocol import DEFINITION, BackendContext, BuildLog, BuildSpec
from repromatrix.digest import digest
from repromatrix.errors import HostError, RepromatrixError, UnavailableError
from repromatrix.system.folders import hold, remove_tree
from repromatrix.system.process import run_program
from repromatrix.text import one_line, strip_terminal_codes

_STEP = "Step: "
# Quick compression takes a third of the time, and only Apptainer 1.4 and later can be asked for it.
_BUILD = """\
"$program" build --help | grep -q mksquashfs-args &&
  quick=(--mksquashfs-args "-Xcompression-level 1")
PATH=$PWD:$PATH "$program" --quiet build "${quick[@]}\""""
_PACK = f"""\
[[ $way != *{UNPACKS}* ]] || exit
{_BUILD} packed.sif packed || exit
part=$("$program" sif list packed.sif | awk '/Squashfs/ {{print $1}}')
"$program" sif dump "$part" packed.sif >packed.squashfs || exit"""
_PASSED = re.compile(r"(?i)(?:https?|no)_proxy|UV_HTTP_\w+|UV_INDEX_\w+|UV_PYTHON_INSTALL_MIRROR")


def find_built(stem: Path, base: Path) -> Built | None:
    """Return an environment in whichever of its three forms the cache has it."""
    if stem.with_suffix(".sif").exists():
        return Built(stem.with_suffix(".sif"))
    mounted = (stem.with_suffix(".squashfs"), stem.with_suffix(".mounted"))
    return next((Built(base, each) for each in mounted if each.exists()), None)


class Builder:
    def __init__(self, context: BackendContext) -> None:
        self._context = context
        self._may_run_post = True
        # A cluster run has dozens of jobs under way, and its login node is shared.
        self._at_once = threading.Semaphore(2)

    def build(self, spec: BuildSpec, apptainer: Apptainer, stem: Path, log: BuildLog) -> None:
        """Leave the environment where `find_built` looks for it, whole or not at all."""
        spec.lock.require_sources(self._context.sources.settings)
        work = Path(tempfile.mkdtemp(dir=self._context.scratch))
        try:
            with self._at_once:
                self._write_context(spec, apptainer.base, work / "build")
                if not (self._may_run_post and self._build_image(spec, apptainer, work, stem, log)):
                    self._build_mounted(spec, apptainer, work, stem, log)
        finally:
            remove_tree(work)

    def shell(self, apptainer: Apptainer, lines: str, cwd: Path) -> tuple[bool, str]:
        """Run lines that call Apptainer, and return whether they succeeded and what they said."""
        # Into a file, since a start that fails may leave a helper that holds a pipe open.
        with tempfile.NamedTemporaryFile(dir=apptainer.scratch) as output:
            script = f"exec &>{shlex.quote(output.name)}\n{apptainer.script(lines)}"
            done = run_program(["bash", "-c", script], self._context.stop, cwd=cwd)
            return not done.returncode, strip_terminal_codes(output.read().decode(errors="replace"))

    def _write_context(self, spec: BuildSpec, base: Path, folder: Path) -> None:
        from uv import find_uv_bin

        context, settings = self._context, self._context.sources.settings
        on_file = replace(spec.base, image=str(base))
        render_context(on_file, spec.lock, spec.project, context.sources, DEFINITION).write(folder)
        copy_local_packages(spec, folder, context)
        shutil.copy(find_uv_bin(), folder / "uv")
        lend_git(folder)  # a read-only base cannot install it
        # The image keeps its definition, so what may hold credentials goes in a file that it drops.
        variables = {name: x for name, x in os.environ.items() if _PASSED.fullmatch(name)}
        variables |= build_variables(settings)
        lines = (f"export {name}={shlex.quote(value)}\n" for name, value in variables.items())
        (folder / "site.sh").write_text("".join(lines))

    def _build_image(
        self, spec: BuildSpec, apptainer: Apptainer, work: Path, stem: Path, log: BuildLog
    ) -> bool:
        """Build from the definition. Return False if its %post step could not even begin."""
        line = f"{_BUILD} ../image.sif {DEFINITION}"
        built, said = self._logged(apptainer, line, work / "build", log)
        if built:
            (work / "image.sif").rename(stem.with_suffix(".sif"))
        elif _STEP in said or "No space left" in said:
            raise self._blame(spec, said)
        elif self._context.sources.settings.templates:
            raise UnavailableError(
                "its own templates need a %post step, which this host does not allow "
                f"({_last_words(said)})"
            )
        else:
            self._may_run_post = False
            log("no %post step can run here, so the environment is mounted in its base image\n")
        return built

    def _build_mounted(
        self, spec: BuildSpec, apptainer: Apptainer, work: Path, stem: Path, log: BuildLog
    ) -> None:
        folder = work / "packed/environment"
        for each in (folder, work / "tmp"):
            each.mkdir(parents=True)
        binds = [Bind(work / "build", "/build", True), Bind(folder, PREFIX, True)]
        flags = ["--workdir=tmp", "--pwd=/build", "--env=READ_ONLY_BASE=1"]
        line = exec_line(self._unpacked(apptainer), binds, flags, ["sh", "install.sh"])
        installed, said = self._logged(apptainer, f"way=${{way/{UNPACKS}}}\n{line}", work, log)
        if not installed:
            raise self._blame(spec, said)
        # As one file where that can be mounted, since clusters limit the number of files.
        packed = Built(apptainer.base, work / "packed.squashfs")
        trial = exec_line(packed.image, packed.mounts, [], ["test", "-e", f"{PREFIX}/pyvenv.cfg"])
        if self.shell(apptainer, f"{_PACK}\n{trial}", work)[0]:
            (work / "packed.squashfs").rename(stem.with_suffix(".squashfs"))
        else:
            folder.rename(stem.with_suffix(".mounted"))

    def _unpacked(self, apptainer: Apptainer) -> Path:
        """Return the base as a folder that lasts for this run.

        Some builds of squashfuse never answer statx, which uv calls for every file.
        """
        folder = self._context.scratch / f"base-{digest(str(apptainer.base))}"
        with hold(folder.with_suffix(".unpacking")):
            if not folder.exists():
                work = Path(tempfile.mkdtemp(dir=self._context.scratch))
                left_out = [f"--exclude=./{name}/*" for name in ("dev", "proc", "sys", "tmp")]
                pack = ["tar", "-C", "/", "-c", "--ignore-failed-read", *left_out, "."]
                line = exec_line(apptainer.base, [], [], pack)
                # tar gives 1 for a folder that changed while it was read, as a mount point does.
                lines = f"({line}; ) | tar -x --no-same-owner; [[ ${{PIPESTATUS[*]}} == [01]' 0' ]]"
                is_whole, said = self.shell(apptainer, lines, work)
                if not is_whole:
                    raise HostError(f"{apptainer.base} was not unpacked ({_last_words(said)})")
                work.rename(folder)
        return folder

    def _logged(
        self, apptainer: Apptainer, line: str, cwd: Path, log: BuildLog
    ) -> tuple[bool, str]:
        succeeded, said = self.shell(apptainer, line, cwd)
        log(said)
        return succeeded, said

    def _blame(self, spec: BuildSpec, output: str) -> RepromatrixError:
        step, base = output.rpartition(_STEP)[2].partition("FATAL:")[0], spec.base
        if lacking := re.search(r"the read-only base lacks (\S+)", step):
            return UnavailableError(
                f"this host allows no %post step, so apt cannot add {lacking[1]} to {base.image}; "
                "name a base image that has it"
            )
        blamed, setting = blame_step(step), "base_image or cuda_base_image"
        if step.startswith("Python "):  # uv's failure to find one is no package's
            has_tried_conda = re.search(r"^(?:E:|\w+ +libmamba) ", step, re.MULTILINE)
            blamed = (
                None
                if has_tried_conda
                else lacks_python(step, base, setting, self._context.sources)
            )
        return blamed or HostError(
            f"the image did not build ({_last_words(output)}). Check the network, the setting "
            "ca_bundle, and the free space in APPTAINER_TMPDIR."
        )


def _last_words(output: str) -> str:
    lines = [line for line in output.splitlines() if line.strip()]
    return one_line(" ".join(lines[-2:])) or "it said nothing"
