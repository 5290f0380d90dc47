"""Read why a step failed in the build of a Docker or Apptainer image."""

import re

from repromatrix.backends.conda_layer import spare_python
from repromatrix.backends.protocol import BaseSystem
from repromatrix.errors import HostError, InstallError, RepromatrixError, UnavailableError
from repromatrix.resolve.sources import Sources
from repromatrix.resolve.uv_output import blame_failure, blame_install
from repromatrix.settings import Source


def lacks_python(
    step: str, base: BaseSystem, setting: str, sources: Sources
) -> RepromatrixError | None:
    """Return the error for a step in which uv found no Python, if that is what it printed."""
    if not re.search("No interpreter found|No download found", step):
        return None
    remedy = sources.pythons.remedy(base.python, f"name one that has it in the setting {setting}")
    return UnavailableError(
        f"the image {base.image} has no Python {base.python}, and its build got none; {remedy}"
    )


def blame_step(step: str) -> RepromatrixError | None:
    """Return the error for a step in which apt or uv did not install a package."""
    absent = re.search(r"E: Unable to locate package (\S+)", step)
    if absent and "Failed to fetch" not in step:
        return InstallError(f"apt has no package {absent[1]}", step)
    return blame_install(blame_failure(step)) if "\nerror: " in step else None


def blame_docker_build(
    step: str, error: str, base: BaseSystem, setting: str, sources: Sources
) -> RepromatrixError:
    """Return the error for a failed Docker build, from the output of its last step."""
    if "conda.sh: the base image has no apt" in step:
        return UnavailableError(
            f"installing from conda-forge needs apt, which the image {base.image} lacks; "
            f"name a Debian or Ubuntu image in the setting {setting}"
        )
    if "sh conda.sh" in step:
        said = re.findall(r"^(?:E:|error +libmamba|critical libmamba) (.+)", step, re.M)
        return HostError(
            f"the image did not get conda-forge's packages ({said[0] if said else error}). "
            "Check the settings build_network and ca_bundle."
        )
    if re.search("RUN .*uv venv", step) and "Failed to download" in step:
        return HostError(
            f"the image did not get uv's Python {base.python}. Check the settings "
            "build_network and ca_bundle, or take python-builds out of REPROMATRIX_SOURCES "
            "to use conda-forge's."
        )
    if lacking := lacks_python(step, base, setting, sources):
        try:
            if sources.settings.allows(Source.CONDA_FORGE):
                spare_python(base, sources)
        except HostError as outage:
            return outage
        except InstallError:
            pass  # conda-forge has no such Python either
        return lacking
    last = step.strip().rpartition("\n")[2]
    return blame_step(step) or HostError(
        f"the image did not build ({error}; {last}). "
        "Check the settings build_network and ca_bundle."
    )
