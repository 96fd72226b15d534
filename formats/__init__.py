"""Readers and writers of compiler text: a source file in, a module out, and the plan applied to it."""
