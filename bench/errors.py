"""Ends a run with a message that names the input."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from schemas.errors import InputError


class BenchError(Exception):
    """Something could not be measured. Leaving it out would flatter the totals."""


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise BenchError(f"{path}: {error}") from None
