"""Find the release, date or commit at which a program broke or changed."""
