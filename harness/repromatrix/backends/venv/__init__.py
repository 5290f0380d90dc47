"""The venv backend: one virtual environment for each distinct lock."""
