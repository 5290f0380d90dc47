"""The requirements that a repository declares, and what they become after a port."""
