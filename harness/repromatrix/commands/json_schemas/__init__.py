"""The JSON Schemas of the study file and of the documents that `--json` prints."""
