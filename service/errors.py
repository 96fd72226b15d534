"""The errors of the interfaces, beside `InputError`, and how to show their text safely."""

from collections.abc import Iterator
from contextlib import contextmanager

from schemas.errors import InputError

LONGEST_MESSAGE = 2000


class UsageError(Exception):
    """A command cannot run as it was given."""


class MissingExtraError(UsageError):
    """An optional dependency is not installed."""


@contextmanager
def needs_extra(extra: str, purpose: str, *packages: str) -> Iterator[None]:
    """Turns a failed import of one of `packages` into the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in packages:
            raise
        raise MissingExtraError(
            f'{purpose} needs the {extra} extra: run `pip install ".[{extra}]"` in a checkout of modeplan'
        ) from None


@contextmanager
def located_under(*prefix: str) -> Iterator[None]:
    """Says which part of a larger request an input error is in."""
    try:
        yield
    except InputError as error:
        raise InputError((*prefix, *error.loc), error.msg) from None


def clipped(text: str) -> str:
    """Messages quote names from the input, which may be of any length. Both ends say something."""
    half = LONGEST_MESSAGE // 2
    return text if len(text) <= LONGEST_MESSAGE else f"{text[:half]}...{text[-half:]}"


def printable(text: str) -> str:
    """One line in which nothing from the input can steer a terminal or forge a log entry."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in clipped(text))
