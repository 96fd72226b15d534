"""Feeds inputs to the workers and stores their plans. It reads only as far ahead as the workers can use."""

import asyncio
import hashlib
import json
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from schemas.errors import InputError
from schemas.module import Options
from service.batch.folder import OutputFolder, digest_of
from service.batch.inputs import Input
from service.batch.journal import Entry
from service.batch.lines import PlanLines, read_lines
from service.batch.summary import Row
from service.files import read_limited
from service.job import FORMAT_OF_SUFFIX, Job, Result
from service.version import build
from service.workers.messages import Done

# How far a JSON Lines input may run ahead of its slowest line, whose plan has to be written first.
MOST_UNWRITTEN_LINES = 1024

LineQueue = asyncio.Queue[tuple[int, Awaitable[Done] | Done] | OSError | None]


class Workers(NamedTuple):
    """Wherever jobs run. A job holds one of `slots` until its answer is in."""

    submit: Callable[[Job], Awaitable[Done]]
    slots: asyncio.Semaphore


@dataclass
class Planner:
    """Fills in `rows` as inputs finish, and tells `advance` how many bytes of input are behind it."""

    folder: OutputFolder
    options: Options
    workers: Workers
    advance: Callable[[int], object]
    rows: dict[str, Row]
    up_to_date: int = 0
    _tasks: asyncio.TaskGroup = field(default_factory=asyncio.TaskGroup)

    async def plan(self, inputs: Sequence[Input]) -> None:
        async with self._tasks:
            for input in inputs:
                with self._costing_only(input):
                    if input.problem:
                        raise InputError([], input.problem)
                    await (self._start_lines(input) if input.has_lines else self._start_file(input))
                await asyncio.sleep(0)  # Skipping up-to-date inputs never waits, and Ctrl-C must get through.

    @contextmanager
    def _costing_only(self, input: Input) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self._finish(input, Row(input.name, "invalid", input.size, error=str(error)), has_output=False)
        except OSError as error:
            message = ": ".join(filter(None, [error.strerror, error.filename2 or error.filename]))
            self._finish(input, Row(input.name, "failed", input.size, error=message), has_output=False)

    def _finish(self, input: Input, row: Row, has_output: bool = True) -> None:
        self.rows[input.name] = row
        if not has_output:
            self.folder.set_aside(input)

    def _key(self, input_digest: str) -> str:
        recipe = json.dumps([input_digest, self.options, build()], sort_keys=True)
        return hashlib.sha256(recipe.encode()).hexdigest()

    def _reuse(self, input: Input, earlier: Entry | None) -> bool:
        if earlier is None or earlier.lines_done is not None:
            return False
        if digest_of(self.folder.output_of(input)) != earlier.output_digest:
            return False
        self.up_to_date += 1
        self.advance(input.size)
        self._finish(input, earlier.row)
        return True

    async def _answer(self, job: Job) -> Done:
        try:
            return await self.workers.submit(job)
        finally:
            self.workers.slots.release()

    async def _start_file(self, input: Input) -> None:
        with input.path.open("rb") as stream:
            data = read_limited(stream)
        key = self._key(hashlib.sha256(data).hexdigest())
        if not self._reuse(input, self.folder.journal.earlier(input.name, key)):
            job = Job("plan", FORMAT_OF_SUFFIX[input.path.suffix.lower()], data, self.options)
            await self.workers.slots.acquire()
            self._tasks.create_task(self._plan_file(input, job, key))

    async def _plan_file(self, input: Input, job: Job, key: str) -> None:
        done = await self._answer(job)
        self.advance(input.size)
        row = Row(input.name, bytes=input.size)
        row.add(done)
        with self._costing_only(input):
            if isinstance(done.outcome, Result):
                self.folder.store(input, done.outcome.output)
                self.folder.journal.record(Entry(row, key, hashlib.sha256(done.outcome.output).hexdigest()))
            self._finish(input, row, has_output=row.status == "ok")

    async def _start_lines(self, input: Input) -> None:
        with input.path.open("rb") as stream:
            key = self._key((await asyncio.to_thread(hashlib.file_digest, stream, "sha256")).hexdigest())
            if self._reuse(input, earlier := self.folder.journal.earlier(input.name, key)):
                return
            fresh = Row(input.name, bytes=input.size)
            draft = PlanLines(self.folder.draft_of(input), self.folder.journal, fresh, key, earlier)
            queue: LineQueue = asyncio.Queue(MOST_UNWRITTEN_LINES)
            self._tasks.create_task(self._collect_lines(input, draft, queue))
            stream.seek(0)
            await self._feed_lines(read_lines(stream), draft.count, queue)

    async def _feed_lines(
        self, lines: Iterator[tuple[int, bytes | Done]], skip: int, queue: LineQueue
    ) -> None:
        try:
            for index, (size, module) in enumerate(lines):
                if index < skip:
                    self.advance(size)
                elif isinstance(module, Done):
                    await queue.put((size, module))
                else:
                    await self.workers.slots.acquire()
                    job = Job("plan", "json", module, self.options)
                    await queue.put((size, self._tasks.create_task(self._answer(job))))
        except OSError as error:
            await queue.put(error)
        else:
            await queue.put(None)

    async def _collect_lines(self, input: Input, draft: PlanLines, queue: LineQueue) -> None:
        with self._costing_only(input):
            with closing(draft):
                await self._write_lines(draft, queue)
            self.folder.store_draft(input)
            draft.record_finished()
            self._finish(input, draft.row)

    async def _write_lines(self, draft: PlanLines, queue: LineQueue) -> None:
        """Empties the queue even when the disk is full, or the feeder would wait for ever."""
        trouble: OSError | None = None
        try:
            while isinstance(item := await queue.get(), tuple):
                size, answer = item
                done = answer if isinstance(answer, Done) else await answer
                self.advance(size)
                try:
                    if trouble is None:
                        draft.append(done)
                except OSError as error:
                    trouble = error
        finally:
            if trouble is None:
                draft.checkpoint()
        if failure := trouble or item:
            raise failure
