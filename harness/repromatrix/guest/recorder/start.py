"""Start the watcher that the order asks for. The probe imports this in every Python process."""

from __future__ import annotations

import json
import os
import sys
from importlib import import_module

from .calls import CallRecorder
from .checkpoints import Checkpoints
from .leaves import FRAMEWORKS
from .nans import NanTracker

WATCHERS = {"values": Checkpoints, "calls": CallRecorder, "nan": NanTracker}


def start() -> None:
    with open(os.path.join(os.path.dirname(__file__), "order.json"), "rb") as file:
        order = json.load(file)
    # Workers share out their tasks by chance. What they return is seen in their parent.
    if order["watch"] in WATCHERS and "--multiprocessing-fork" not in sys.argv:
        FRAMEWORKS.extend(import_module(f"{__package__}.{x}") for x in order["frameworks"])
        WATCHERS[order["watch"]](order).install()
