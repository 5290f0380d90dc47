"""Call Apptainer through shell scripts, which a compute node can run with no Python of ours."""

import csv
import io
import os
import shlex
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from repromatrix.backends.attempt_mounts import Bind

NO_NETWORK = "--net --network none"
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
    for offline in "{NO_NETWORK}" ""; do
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


def find_program() -> Path | None:
    found = shutil.which("apptainer") or shutil.which("singularity")
    return Path(found) if found else None


@dataclass(frozen=True)
class Apptainer:
    program: Path
    scratch: Path
    base: Path
    """The image with which a machine is tried."""

    def script(self, last_lines: str) -> str:
        """Return a script in which `$program`, `$way` and `$offline` suit the machine it is on."""
        folder, known = self.program.parent, self.scratch / "apptainer-flags"
        opening = [
            f"PATH=$PATH:{shlex.quote(str(folder))}",
            f"base={shlex.quote(str(self.base))} known={shlex.quote(str(known))}",
        ]
        return "\n".join([*opening, _FIND_FLAGS + last_lines, ""])


def exec_line(
    image: Path, binds: Iterable[Bind | str], flags: Sequence[str], argv: Sequence[str]
) -> str:
    """Return the line that becomes a command in a contained image. `flags` are left unquoted."""
    mounts = [f"--mount={x if isinstance(x, str) else mount_option(x)}" for x in binds]
    words = shlex.join([*mounts, os.fspath(image), *argv])
    return f'exec "$program" --silent exec $way --containall {" ".join(flags)} {words}'


def mount_option(bind: Bind, *more: str) -> str:
    """Write a mount as a row of CSV, the one form that takes a comma or a colon in a path."""
    fields = ["type=bind", f"source={bind.host}", f"destination={bind.target}", *more]
    if not bind.writable:
        fields.append("ro")
    row = io.StringIO()
    csv.writer(row, lineterminator="").writerow(fields)
    return row.getvalue()
