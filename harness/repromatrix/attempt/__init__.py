"""One execution of a repro: its files, its folder, and what was seen of it."""
