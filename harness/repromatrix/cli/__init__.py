"""The `repromatrix` command."""

from repromatrix.cli.app import main

__all__ = ["main"]
