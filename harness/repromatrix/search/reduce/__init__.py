"""Shrink a failing program to one short file that still fails on one side alone."""
