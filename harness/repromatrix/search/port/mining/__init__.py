"""Read from a package's releases what became of a name. None of their code is run."""

from repromatrix.search.port.mining.miner import Miner

__all__ = ["Miner"]
