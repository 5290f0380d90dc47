"""Run a command from a report as a reader would: in a shell that has uv and nothing of ours."""

import os
import subprocess
import sys
from pathlib import Path

from uv import find_uv_bin


def in_a_shell(script, folder, index=None, home=None):
    path = [Path(find_uv_bin()).parent, Path(sys.executable).parent, os.defpath]
    variables = {
        "PATH": os.pathsep.join(map(str, path)),
        "HOME": str(home or folder),
        "UV_PYTHON_DOWNLOADS": "never",
        **({"UV_DEFAULT_INDEX": index.url} if index else {"UV_OFFLINE": "1"}),
    }
    done = subprocess.run(
        script, shell=True, cwd=folder, env=variables, capture_output=True, text=True, timeout=60
    )
    assert done.returncode == 0, done.stderr
    return done.stdout
