"""Seeded inputs, the same in every run."""
