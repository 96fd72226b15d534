"""A real `modeplan serve` on loopback, and one kept-alive connection to it."""

import json
import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from time import perf_counter, sleep
from typing import NamedTuple

from bench.errors import BenchError
from bench.processes import ALL_CORES, ENVIRONMENT, modeplan
from bench.timing import repeated

WARM = (
    "The service has started, and loaded NumPy, PuLP and HiGHS, before the clock runs; the start-up table "
    "has that cost."
)
_CONTENT_TYPES = {".json": "application/json", ".ptx": "text/x-ptx", ".ll": "text/x-llvm"}


class Reply(NamedTuple):
    seconds: float
    body: bytes


class Planned(NamedTuple):
    first_seconds: float
    seconds: float
    optimal: bool
    writes: int


class Client:
    def __init__(self, connection: HTTPConnection) -> None:
        self._connection = connection

    def get(self, route: str) -> Reply:
        return self._exchange("GET", route, None, {}, route)

    def post(self, route: str, path: Path) -> Reply:
        headers = {"content-type": _CONTENT_TYPES[path.suffix]}
        return self._exchange("POST", route, path.read_bytes(), headers, path)

    def plan_all(self, paths: Sequence[Path]) -> Planned:
        """The first and the fastest of a few passes over the files, `optimal` only if every plan was."""
        passes = []

        def one_pass() -> float:
            replies = [self.post("/plan", path) for path in paths]
            plans = [json.loads(reply.body) for reply in replies]
            passes.append((all(p["optimal"] for p in plans), sum(p["cost"]["writes"] for p in plans)))
            return sum(reply.seconds for reply in replies)

        seconds = repeated(one_pass)
        return Planned(seconds[0], min(seconds), *min(passes))

    def _exchange(
        self, method: str, route: str, body: bytes | None, headers: dict[str, str], subject: object
    ) -> Reply:
        start = perf_counter()
        self._connection.request(method, route, body, headers)
        response = self._connection.getresponse()
        content = response.read()
        seconds = perf_counter() - start
        if response.status != 200:
            raise BenchError(f"{subject}: status {response.status}: {content.decode()}")
        return Reply(seconds, content)


@contextmanager
def serving(scratch: Path, cores: int = ALL_CORES) -> Iterator[Client]:
    log = scratch / "server.log"
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    # The connection idles while whole processes are measured.
    command = modeplan(
        "serve", "--port=0", "--client-timeout=3600", prelude=f"import os; os.sched_setaffinity(0, {allowed})"
    )
    with log.open("wb") as output, subprocess.Popen(command, env=ENVIRONMENT, stderr=output) as server:
        try:
            while not (listening := re.search(r"listening on http://127\.0\.0\.1:(\d+) ", log.read_text())):
                if server.poll() is not None:
                    raise BenchError(f"the service did not start: {log.read_text()}")
                sleep(0.02)
            with closing(HTTPConnection("127.0.0.1", int(listening[1]))) as connection:
                yield Client(connection)
        finally:
            server.terminate()
