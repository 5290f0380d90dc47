"""From a study to jobs: which cells there are, and which of them this host can run."""
