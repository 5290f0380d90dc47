"""Edit a program so that it runs on newer releases, and prove the edits by running it."""
