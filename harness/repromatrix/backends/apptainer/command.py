"""Call Apptainer through shell scripts, which a compute node can run with no Python of ours."""

import csv
import io
import os
import shlex
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from repromatrix.backends.attempt_mounts import Bind
from repromatrix.backends.build_context import PREFIX
from repromatrix.system.process import Stop, run_program
from repromatrix.text import strip_terminal_codes

UNPACKS = "--unsquash"

# Sites differ in what they allow, so each machine is tried once, the fastest way first.
_FIND_FLAGS = f"""\
program=$(command -v apptainer || command -v singularity) || {{
  echo "this machine has no apptainer on PATH; load it in slurm_setup" >&2; exit 1
}}
# A site's own binds and variables would reach the program.
unset ${{!APPTAINERENV_@}} ${{!SINGULARITYENV_@}} \\
  {{APPTAINER,SINGULARITY}}_{{BIND,BINDPATH,MOUNT,HOME,OVERLAY,NV,NVCCLI,ENV_FILE,WORKDIR}}
find_flags() {{
  # Root in a container lacks the capabilities that Apptainer otherwise asks for.
  if [ "$(id -u)" = 0 ]; then ways=(--userns ""); else ways=("" --userns); fi
  for way in "${{ways[@]}}" {UNPACKS} "--userns {UNPACKS}"; do
    for offline in "--net --network none" ""; do
      # Into a file, since a start that fails may leave a helper that holds a pipe open.
      "$program" --silent exec $way $offline --containall "$base" true &>"$known.$$.log" &&
        {{ echo "$way,$offline"; return; }}
    done
    first=${{first:-$(<"$known.$$.log")}}
  done
  echo "Apptainer cannot start a container here:" $first >&2
  return 1
}}
# The folder goes with the run that sent this job, and the job may outlive it.
[ -d "${{known%/*}}" ] || known=$(mktemp -d)/flags
known=$known-$(uname -n)
[ -s "$known" ] || {{ find_flags </dev/null >"$known.$$" && mv "$known.$$" "$known"; }} || exit 1
IFS=, read -r way offline <"$known"
"""


@dataclass(frozen=True)
class Apptainer:
    program: str
    scratch: Path
    base: Path
    """The image with which a machine is tried."""
    stop: Stop

    def script(self, last_lines: str) -> str:
        """Return a script in which `$program`, `$way` and `$offline` suit the machine it is on."""
        folder, known = os.path.dirname(self.program), self.scratch / "apptainer-flags"
        opening = [
            f"PATH=$PATH:{shlex.quote(folder)}",
            f"base={shlex.quote(str(self.base))} known={shlex.quote(str(known))}",
        ]
        return "\n".join([*opening, _FIND_FLAGS + last_lines, ""])

    def run(self, lines: str, cwd: Path) -> tuple[bool, str]:
        """Run lines that call Apptainer, and return whether they succeeded and what they said."""
        # Into a file, since a start that fails may leave a helper that holds a pipe open.
        with tempfile.NamedTemporaryFile(dir=self.scratch) as output:
            script = f"exec &>{shlex.quote(output.name)}\n{self.script(lines)}"
            done = run_program(["bash", "-c", script], self.stop, cwd=cwd)
            return not done.returncode, strip_terminal_codes(output.read().decode(errors="replace"))


def exec_line(image: Path, binds: Iterable[Bind], flags: Sequence[str], argv: Sequence[str]) -> str:
    """Return the line that becomes a command in a contained image. `flags` are left unquoted."""
    words = shlex.join([*map(_mount_option, binds), str(image), *argv])
    return f'exec "$program" --silent exec $way --containall {" ".join(flags)} {words}'


def _mount_option(bind: Bind) -> str:
    """Write a mount as a row of CSV, the one form that takes a comma or a colon in a path."""
    fields = ["type=bind", f"source={bind.host}", f"destination={bind.target}"]
    if bind.target == PREFIX and bind.host.suffix == ".squashfs":
        fields.append("image-src=/environment")
    if not bind.writable:
        fields.append("ro")
    row = io.StringIO()
    csv.writer(row, lineterminator="").writerow(fields)
    return f"--mount={row.getvalue()}"
