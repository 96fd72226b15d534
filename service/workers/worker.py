"""The parent's end of one worker process."""

import asyncio
import os
import pickle
import signal
import socket
import subprocess
import sys
from collections.abc import Callable
from typing import cast

from service.job import Job
from service.workers.messages import LENGTH, Done, Failure, Ready, Report, TimeLimit, WornOut, framed

ASSUMED_TIME_LIMIT = 10.0
SECONDS_PER_INPUT_BYTE = 5 / 2**20
LONGEST_START = 120.0
# A new process costs about this much, so a job that nobody waits for gets as long to end by itself.
ABANDONED_JOB_GRACE = 1.0


class Worker(asyncio.Protocol):
    """Holds at most one job. `on_idle` is called each time that it can take another."""

    def __init__(self, overrun: float, on_idle: Callable[["Worker"], None]) -> None:
        self.was_ready = self.worn_out = False
        self.job: Job | None = None
        self._overrun = overrun
        self._on_idle = on_idle
        self._loop = asyncio.get_running_loop()
        self._hung_up = asyncio.Event()
        self._received = bytearray()
        self._reply: asyncio.Future[Done] | None = None
        self._deadline: asyncio.TimerHandle | None = None
        self._killed = False

    async def live(self, warm: bool) -> None:
        """Starts the process, and returns when it is dead. Cancelling kills it."""
        ours, theirs = socket.socketpair()
        with ours:
            with theirs:
                self._process = _spawn(theirs.fileno(), warm)
            try:
                self._kill_in(LONGEST_START)
                transport, _ = await self._loop.create_unix_connection(lambda: self, sock=ours)
                try:
                    await self._hung_up.wait()
                finally:
                    transport.abort()
            finally:
                self._cancel_deadline()
                self._process.kill()
                await asyncio.to_thread(self._process.wait)
        self._finish(Done(self._cause_of_death()))

    @property
    def usable(self) -> bool:
        return not self._killed and not self._hung_up.is_set() and self._process.poll() is None

    def start(self, job: Job, reply: asyncio.Future[Done]) -> None:
        self.job, self._reply = job, reply
        time_limit = job.options.get("time_limit")
        self._allow(ASSUMED_TIME_LIMIT if time_limit is None else time_limit)
        self._transport.writelines([*framed((job._replace(data=b""), len(job.data))), job.data])

    def abandon(self, reply: asyncio.Future[Done]) -> None:
        if self._reply is reply:
            self._kill_in(ABANDONED_JOB_GRACE)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def connection_lost(self, error: Exception | None) -> None:
        self._hung_up.set()

    def data_received(self, data: bytes) -> None:
        received = self._received
        received += data
        while len(received) >= LENGTH.size:
            end = LENGTH.size + LENGTH.unpack_from(received)[0]
            if len(received) < end:
                return
            report = pickle.loads(memoryview(received)[LENGTH.size : end])
            del received[:end]
            self._handle(report)

    def _handle(self, report: Report) -> None:
        match report:
            case TimeLimit(seconds):
                self._allow(seconds)
            case Done():
                self._finish(report)
            case Ready():
                self._cancel_deadline()
                self.was_ready = True
                self._on_idle(self)
            case WornOut():
                self.worn_out = True
                self._kill()

    def _finish(self, done: Done) -> None:
        if self._reply is not None and not self._reply.done():
            self._reply.set_result(done)
        self.job = self._reply = None

    def _allow(self, time_limit: float) -> None:
        """The time limit bounds only the search. Reading and verifying grow with the input."""
        if self.job is not None and self._reply is not None and not self._reply.cancelled():
            self._kill_in(2 * time_limit + SECONDS_PER_INPUT_BYTE * len(self.job.data) + self._overrun)

    def _kill_in(self, seconds: float) -> None:
        self._cancel_deadline()
        self._deadline = self._loop.call_later(seconds, self._kill)

    def _cancel_deadline(self) -> None:
        if self._deadline is not None:
            self._deadline.cancel()

    def _kill(self) -> None:
        self._killed = True
        self._process.kill()

    def _cause_of_death(self) -> Failure:
        if self._killed:
            return Failure("overrun", "the job ran far past its time limit, and was stopped")
        status = self._process.returncode
        how = f"signal {-status}" if status < 0 else f"exit status {status}"
        return Failure("worker_died", f"the worker process died during this job ({how})")


def _spawn(descriptor: int, warm: bool) -> "subprocess.Popen[bytes]":
    # -P and the parent's own path: a folder named `schemas` where the user stands must not be imported.
    command = [
        sys.executable,
        "-P",
        "-m",
        "service.workers.child",
        str(descriptor),
        "warm" if warm else "cold",
    ]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    # Ctrl-C and service managers signal the whole group, but only the parent decides when a worker
    # ends. A child inherits the mask, so it is deaf to both from its first instruction.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM})
    try:
        silent = subprocess.DEVNULL
        return subprocess.Popen(command, env=environment, stdin=silent, stdout=silent, pass_fds=[descriptor])
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
