"""Install a lock in an image file, or where a site allows no %post step, beside its base image."""

import re
import shutil
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from repromatrix.backends.apptainer.command import UNPACKS, Apptainer, exec_line
from repromatrix.backends.attempt_mounts import Bind
from repromatrix.backends.build_access import build_access
from repromatrix.backends.build_context import PREFIX, render_context
from repromatrix.backends.build_failures import blame_step, lacks_python
from repromatrix.backends.host_git import lend_git
from repromatrix.backends.local_packages import copy_local_packages
from repromatrix.backends.protocol import DEFINITION, BackendContext, BuildLog, BuildSpec
from repromatrix.digest import digest
from repromatrix.errors import HostError, RepromatrixError, UnavailableError
from repromatrix.system.folders import hold
from repromatrix.text import one_line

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


@dataclass(frozen=True)
class ImageBuild:
    spec: BuildSpec
    apptainer: Apptainer
    context: BackendContext
    work: Path
    """An empty folder, in which the environment is made."""
    log: BuildLog

    def write_context(self) -> None:
        from uv import find_uv_bin

        spec, context, folder = self.spec, self.context, self.work / "build"
        on_file = replace(spec.base, image=str(self.apptainer.base))
        rendered = render_context(on_file, spec.lock, spec.project, context.sources, DEFINITION)
        rendered.write(folder)
        copy_local_packages(spec, folder, context)
        shutil.copy(find_uv_bin(), folder / "uv")
        lend_git(folder)  # a read-only base cannot install it
        # The image keeps its definition, so what may hold credentials goes in a file that it drops.
        access = build_access(context.settings, rendered.files.values())
        (folder / "site.sh").write_text(access.script(netrc="$HOME/.netrc"))

    def as_image(self) -> Path | None:
        """Build from the definition. Return None if its %post step could not even begin."""
        built, said = self.apptainer.run(f"{_BUILD} ../image.sif {DEFINITION}", self.work / "build")
        self.log(said)
        if built:
            return self.work / "image.sif"
        if _STEP in said or "No space left" in said:
            raise self._blame(said)
        if self.context.settings.templates:
            raise UnavailableError(
                "its own templates need a %post step, which this host does not allow "
                f"({_last_words(said)})"
            )
        self.log("no %post step can run here, so the environment is mounted in its base image\n")
        return None

    def as_mount(self) -> Path:
        """Install beside the base image, and return the file or folder to mount in it."""
        apptainer, work, folder = self.apptainer, self.work, self.work / "packed/environment"
        for each in (folder, work / "tmp"):
            each.mkdir(parents=True)
        binds = [Bind(work / "build", "/build", True), Bind(folder, PREFIX, True)]
        flags = ["--workdir=tmp", "--pwd=/build", "--env=READ_ONLY_BASE=1"]
        line = exec_line(self._unpacked_base(), binds, flags, ["sh", "install.sh"])
        installed, said = apptainer.run(f"way=${{way/{UNPACKS}}}\n{line}", work)
        self.log(said)
        if not installed:
            raise self._blame(said)
        # As one file where that can be mounted, since clusters limit the number of files.
        packed, test = work / "packed.squashfs", ["test", "-e", f"{PREFIX}/pyvenv.cfg"]
        trial = exec_line(apptainer.base, [Bind(packed, PREFIX)], [], test)
        is_mountable, _ = apptainer.run(f"{_PACK}\n{trial}", work)
        return packed if is_mountable else folder.rename(work / "environment.mounted")

    def _unpacked_base(self) -> Path:
        """Return the base as a folder that lasts for this run.

        Some builds of squashfuse never answer statx, which uv calls for every file.
        """
        apptainer = self.apptainer
        folder = apptainer.scratch / f"base-{digest(str(apptainer.base))}"
        with hold(folder.with_suffix(".unpacking")):
            if not folder.exists():
                work = Path(tempfile.mkdtemp(dir=apptainer.scratch))
                left_out = [f"--exclude=./{name}/*" for name in ("dev", "proc", "sys", "tmp")]
                pack = ["tar", "-C", "/", "-c", "--ignore-failed-read", *left_out, "."]
                line = exec_line(apptainer.base, [], [], pack)
                # tar gives 1 for a folder that changed while it was read, as a mount point does.
                lines = f"({line}; ) | tar -x --no-same-owner; [[ ${{PIPESTATUS[*]}} == [01]' 0' ]]"
                is_whole, said = apptainer.run(lines, work)
                if not is_whole:
                    raise HostError(f"{apptainer.base} was not unpacked ({_last_words(said)})")
                work.rename(folder)
        return folder

    def _blame(self, output: str) -> RepromatrixError:
        step, base = output.rpartition(_STEP)[2].partition("FATAL:")[0], self.spec.base
        if lacking := re.search(r"the read-only base lacks (\S+)", step):
            return UnavailableError(
                f"this host allows no %post step, so apt cannot add {lacking[1]} to {base.image}; "
                "name a base image that has it"
            )
        blamed = None
        if not step.startswith("Python "):  # uv's failure to find one is no package's
            blamed = blame_step(step)
        elif not re.search(r"^(?:E:|\w+ +libmamba) ", step, re.MULTILINE):  # conda was not tried
            blamed = lacks_python(step, base, "base_image or cuda_base_image", self.context.sources)
        return blamed or HostError(
            f"the image did not build ({_last_words(output)}). Check the network, the setting "
            "ca_bundle, and the free space in APPTAINER_TMPDIR."
        )


def _last_words(output: str) -> str:
    lines = [line for line in output.splitlines() if line.strip()]
    return one_line(" ".join(lines[-2:])) or "it said nothing"
