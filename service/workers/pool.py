"""Hands jobs to worker processes in order of arrival, and replaces the workers that die."""

import asyncio
import logging
from typing import Self

from service.job import Job
from service.settings import DEFAULT_OVERRUN
from service.workers.messages import Done, Failure
from service.workers.worker import Worker

SMALL_JOB_BYTES = 256 * 2**10
RESTART_PAUSE = 0.5
FAILED_STARTS_TO_GIVE_UP = 3
CANNOT_START = "worker processes cannot start; the log says why"

log = logging.getLogger("modeplan")


class Pool:
    """At most `size` large jobs run at once. `reserve` more workers keep small jobs from waiting for them.

    A `warm` pool starts all its workers ahead of need; any other starts one when a job finds none.
    """

    def __init__(
        self, size: int, reserve: int = 0, warm: bool = False, overrun: float = DEFAULT_OVERRUN
    ) -> None:
        self.deaths = 0
        self._failed_starts = 0
        self._size, self._most_workers = size, size + reserve
        self._warm, self._overrun = warm, overrun
        self._keepers: list[asyncio.Task[None]] = []
        self._workers: set[Worker] = set()
        self._idle: list[Worker] = []
        self._waiting: dict[asyncio.Future[Done], Job] = {}
        self._started = asyncio.Event()

    async def __aenter__(self) -> Self:
        if self._warm:
            for _ in range(self._most_workers):
                self._add_worker()
            await self._started.wait()
        return self

    async def __aexit__(self, *exception: object) -> None:
        for keeper in self._keepers:
            keeper.cancel()
        await asyncio.gather(*self._keepers, return_exceptions=True)

    @property
    def broken(self) -> bool:
        """One death during a start may be bad luck; several in a row, with no worker left, are not."""
        return self._failed_starts >= FAILED_STARTS_TO_GIVE_UP * len(self._keepers) and not self.ready

    @property
    def waiting(self) -> int:
        return len(self._waiting)

    @property
    def busy(self) -> int:
        return sum(worker.job is not None for worker in self._workers)

    @property
    def ready(self) -> int:
        return sum(worker.was_ready for worker in self._workers)

    def submit(self, job: Job) -> asyncio.Future[Done]:
        """Cancelling the future takes the job out of the queue, or soon frees its worker."""
        reply: asyncio.Future[Done] = asyncio.get_running_loop().create_future()
        self._waiting[reply] = job
        self._dispatch()
        reply.add_done_callback(self._forget_if_cancelled)
        if len(self._keepers) < self._most_workers and len(self._keepers) < self.busy + self.waiting:
            self._add_worker()
        return reply

    def _forget_if_cancelled(self, reply: asyncio.Future[Done]) -> None:
        if reply.cancelled() and self._waiting.pop(reply, None) is None:
            for worker in self._workers:
                worker.abandon(reply)

    def _dispatch(self) -> None:
        while self._idle and (reply := self._next_in_line()):
            worker = self._idle.pop()  # The last to finish has the warmest caches.
            if worker.usable:
                worker.start(self._waiting.pop(reply), reply)

    def _next_in_line(self) -> asyncio.Future[Done] | None:
        room_for_large = sum(_is_large(worker.job) for worker in self._workers) < self._size
        return next((r for r, job in self._waiting.items() if room_for_large or not _is_large(job)), None)

    def _take_back(self, worker: Worker) -> None:
        self._failed_starts = 0
        self._idle.append(worker)
        if not self._started.is_set() and self.ready == self._most_workers:
            self._started.set()
        self._dispatch()

    def _add_worker(self) -> None:
        self._keepers.append(asyncio.create_task(self._keep_a_worker()))

    async def _keep_a_worker(self) -> None:
        while True:
            worker = Worker(self._overrun, self._take_back)
            self._workers.add(worker)
            try:
                await worker.live(self._warm)
            except OSError as error:
                log.error("cannot start a worker process: %s", error)
            self.deaths += not worker.worn_out
            self._workers.remove(worker)
            self._idle = [other for other in self._idle if other is not worker]
            self._dispatch()
            if not worker.was_ready:
                self._note_failed_start()
                await asyncio.sleep(RESTART_PAUSE)
            elif not worker.worn_out:
                log.warning("a worker process ended, and is being replaced")

    def _note_failed_start(self) -> None:
        self._failed_starts += 1
        if self.broken or self.ready:
            self._started.set()
        if self.broken:
            for reply in self._waiting:
                if not reply.done():
                    reply.set_result(Done(Failure("worker_died", CANNOT_START)))
            self._waiting.clear()


def _is_large(job: Job | None) -> bool:
    return job is not None and len(job.data) > SMALL_JOB_BYTES
