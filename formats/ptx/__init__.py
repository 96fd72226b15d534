"""Reads PTX into a module, and writes it back with a plan applied. docs/ptx.md has the stages."""

from formats.ptx.source import Source

__all__ = ["Source"]
