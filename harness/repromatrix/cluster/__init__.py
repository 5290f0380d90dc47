"""Send attempts to a Slurm cluster. Locks, environments and the store stay with the submitter."""
