"""The output folder: one run at a time writes to it, whole files only, and never past its edge."""

import errno
import fcntl
import hashlib
import os
from contextlib import suppress
from pathlib import Path
from typing import Self

from service.batch.inputs import Input
from service.batch.journal import Journal
from service.errors import UsageError
from service.files import replace_file

SUMMARY, STATE = "summary.csv", ".modeplan"
STALE_SUFFIX = ".stale"


def digest_of(path: Path) -> str | None:
    with suppress(OSError), path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
    return None


class OutputFolder:
    """Drafts and the journal are in `.modeplan`, so that a kill leaves no half file among the plans.

    Nothing is synced to disk: the journal holds each output's digest, and the next run redoes a damaged one.
    """

    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        self._state = self.path / STATE

    def __enter__(self) -> Self:
        self._state.mkdir(parents=True, exist_ok=True)
        self._lock = (self._state / "lock").open("ab")
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self._lock.close()
            raise UsageError(f"{self.path}: another batch is writing to this folder") from None
        for leftover in self._state.glob("*.tmp"):
            leftover.unlink()
        self.journal = Journal(self._state / "journal")
        return self

    def __exit__(self, *exception: object) -> None:
        self.journal.close()
        self._lock.close()

    def output_of(self, input: Input) -> Path:
        path = self.path / input.output_name
        if input.output_name.partition("/")[0] in (SUMMARY, STATE):
            raise OSError(errno.EEXIST, "its plan would collide with the batch's own files")
        if not Path(os.path.realpath(path.parent)).is_relative_to(self.path):
            raise OSError(errno.EXDEV, "a link would lead its plan out of the output folder")
        return path

    def draft_of(self, input: Input) -> Path:
        return self._state / f"{hashlib.sha256(os.fsencode(input.name)).hexdigest()}.part"

    def store(self, input: Input, data: bytes) -> None:
        replace_file(self._cleared_output(input), data, scratch=self._state, sync=False)

    def store_draft(self, input: Input) -> None:
        self.draft_of(input).replace(self._cleared_output(input))

    def store_summary(self, data: bytes) -> None:
        replace_file(self.path / SUMMARY, data, scratch=self._state)

    def set_aside(self, input: Input) -> None:
        """The plan of an input's earlier text would miscompile its present one, so it loses its name."""
        with suppress(OSError):
            if (path := self.output_of(input)).is_file():
                path.replace(f"{path}{STALE_SUFFIX}")

    def _cleared_output(self, input: Input) -> Path:
        path = self.output_of(input)
        path.parent.mkdir(parents=True, exist_ok=True)
        with suppress(OSError):
            os.unlink(f"{path}{STALE_SUFFIX}")
        return path
