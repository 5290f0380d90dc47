"""The files that an attempt gets: a repro's own, its project and its checkout."""
