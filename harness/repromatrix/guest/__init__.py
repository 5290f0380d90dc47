"""Programs that run inside a cell: standard library only, Python 3.7 and later.

A change here that could change a verdict needs an entry in `store/migrations/revisions.py`.
"""

from pathlib import Path

GUEST = Path(__file__).parent
