"""JSON Lines: a module a line in, a line for each out. Neither file is ever held whole."""

import codecs
import hashlib
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from pydantic_core import to_json

from schemas.errors import InputError
from schemas.exchange import ErrorReply
from schemas.limits import MAX_BYTES
from service.batch.journal import Entry, Journal
from service.batch.summary import Row
from service.files import TOO_LARGE
from service.job import Result
from service.workers.messages import Done, Failure

SECONDS_BETWEEN_CHECKPOINTS = 0.5


def read_lines(stream: BinaryIO) -> Iterator[tuple[int, bytes | Done]]:
    """Yields each line's size with its module, or with its answer if it needs no worker."""
    while line := stream.readline(MAX_BYTES + 2):
        size, module = len(line), line.rstrip(b"\r\n")
        if len(module) > MAX_BYTES:
            while line and not line.endswith(b"\n"):
                size += len(line := stream.readline(2**20))
            yield size, Done(Failure("invalid_input", TOO_LARGE))
        elif module.removeprefix(codecs.BOM_UTF8).strip():
            yield size, module
        else:
            yield size, Done(Result(b"\n"))


class PlanLines:
    """The draft of a `.plan.jsonl`. Checkpoints in the journal let a stopped run go on from mid-file."""

    def __init__(self, draft: Path, journal: Journal, fresh: Row, key: str, earlier: Entry | None) -> None:
        self.row, self.count = fresh, 0
        self._journal, self._key = journal, key
        self._digest = hashlib.sha256()
        self._next_checkpoint = 0.0
        self._stream = draft.open("a+b")
        self._stream.truncate(self._resume(earlier) if earlier else 0)

    def _resume(self, earlier: Entry) -> int:
        """Returns how many bytes of the draft the checkpoint vouches for."""
        digest = hashlib.sha256()
        self._stream.seek(0)
        for line in islice(self._stream, earlier.lines_done or 0):
            digest.update(line)
        if earlier.lines_done is None or digest.hexdigest() != earlier.output_digest:
            return 0
        self.row, self.count, self._digest = earlier.row, earlier.lines_done, digest
        return self._stream.tell()

    def append(self, done: Done) -> None:
        self.count += 1
        if isinstance(done.outcome, Failure):
            done = done._replace(outcome=_at_line(self.count, done.outcome))
        output = _error_line(done.outcome) if isinstance(done.outcome, Failure) else done.outcome.output
        self._stream.write(output)
        self._digest.update(output)
        self.row.add(done)
        if time.monotonic() >= self._next_checkpoint:
            self.checkpoint()

    def checkpoint(self) -> None:
        self._stream.flush()
        self._record(self.count)
        self._next_checkpoint = time.monotonic() + SECONDS_BETWEEN_CHECKPOINTS

    def record_finished(self) -> None:
        self._record(None)

    def close(self) -> None:
        self._stream.close()

    def _record(self, lines_done: int | None) -> None:
        if self.row.status != "failed":  # A line whose worker died deserves another try.
            self._journal.record(Entry(self.row, self._key, self._digest.hexdigest(), lines_done))


def _at_line(number: int, failure: Failure) -> Failure:
    """The worker saw the line alone, and so took it for line 1."""
    path = () if failure.loc == ("line", 1) else failure.loc
    return failure._replace(loc=("line", number), msg=str(InputError(path, failure.msg)))


def _error_line(failure: Failure) -> bytes:
    reply: ErrorReply = {"detail": [{"loc": list(failure.loc), "msg": failure.msg, "type": failure.kind}]}
    return to_json(reply) + b"\n"
