"""Show whether a port kept the program's results."""

from repromatrix.search.port.proof.comparison import ProofResult
from repromatrix.search.port.proof.runs import STREAMS, Proof

__all__ = ["STREAMS", "Proof", "ProofResult"]
