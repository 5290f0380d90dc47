"""Runs beside a program that `reduce` is cutting down, to learn what it calls and computes."""
