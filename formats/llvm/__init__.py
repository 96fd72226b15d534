"""Reads LLVM IR into a module, and writes it back with a plan applied. docs/llvm.md has the stages."""

from formats.llvm.source import Source

__all__ = ["Source"]
