"""Start a command in an Apptainer container, with the variables that `launch.json` gives.

Apptainer's own ways to pass a variable evaluate it in a shell, or show it in the list of processes.
"""

import json
import os
import sys

DRIVER_LIBRARIES = "/.singularity.d/libs"


def main() -> None:
    with open(sys.argv[1]) as file:
        order = json.load(file)
    variables = {
        k: x for k, x in os.environ.items() if not k.startswith(("APPTAINER", "SINGULARITY"))
    }
    variables["VIRTUAL_ENV"] = order["prefix"]
    programs = order["prefix"] + "/bin"
    if not variables.get("PATH", "").startswith(programs + ":"):
        variables["PATH"] = programs + ":" + variables.get("PATH", os.defpath)
    variables.update(order["variables"])
    # What only the node knows, such as the cards that the job was granted.
    variables.update(word.partition("=")[::2] for word in sys.argv[2:])
    libraries = variables.get("LD_LIBRARY_PATH", "").split(":")
    if order["wants_gpu"] and DRIVER_LIBRARIES not in libraries:
        variables["LD_LIBRARY_PATH"] = ":".join(filter(None, [*libraries, DRIVER_LIBRARIES]))
    os.chdir(order["cwd"])
    os.execvpe(order["argv"][0], order["argv"], variables)


if __name__ == "__main__":
    main()
