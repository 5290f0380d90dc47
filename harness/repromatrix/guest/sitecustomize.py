"""Load the probe through PYTHONPATH, for an environment in which no .pth file may be written."""

import os
import sys

HERE = os.path.dirname(__file__)

# The program must see the import path, and the sitecustomize, that it would have had without us.
sys.path[:] = [entry for entry in sys.path if entry != HERE]
with open(os.path.join(HERE, "probe.pth"), "rb") as hook:
    exec(hook.read(), {})
ours = sys.modules.pop(__name__)
try:
    __import__(__name__)
except ModuleNotFoundError as error:
    if error.name != __name__:
        raise
finally:
    sys.modules.setdefault(__name__, ours)
