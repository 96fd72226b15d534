"""What surrounds every request: its ticket, a paced reply, a log line and the metrics."""

import asyncio
import logging
import time
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPMethod

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from service.web.admission import Capacity, Ticket
from service.web.body import BYTES_PER_TIMEOUT
from service.web.metrics import Metrics
from service.web.refusal import Refusal

LONGEST_LINGER = 10.0

log = logging.getLogger("modeplan")


class Exchange:
    """Stands between one request's route and its connection, and counts what passes."""

    def __init__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self.status = self.received = self.sent = 0
        self._receive, self._send = receive, send
        self._body_unread = any(
            name == b"transfer-encoding" or (name == b"content-length" and value != b"0")
            for name, value in scope["headers"]
        )
        self._ended = False

    async def receive(self) -> Message:
        message = await self._receive()
        self.received += len(message.get("body", b""))
        self._body_unread = message.get("more_body", False)
        return message

    async def send(self, message: Message) -> None:
        """Sends a body in slices, each when the client has taken the last, so that it is held only once."""
        if message["type"] == "http.response.start":
            self.status = message["status"]
            await self._send(message)
            return
        body = message.get("body", b"")
        self.sent += len(body)
        self._ended = (
            len(body) <= BYTES_PER_TIMEOUT and not self._body_unread and not message.get("more_body")
        )
        for start in range(0, len(body) or 1, BYTES_PER_TIMEOUT):
            piece = body[start : start + BYTES_PER_TIMEOUT]
            await self._send({"type": "http.response.body", "body": piece, "more_body": not self._ended})

    async def end(self) -> None:
        """Discards what is left of a refused body first.

        Many clients read nothing until they have sent everything. Closing on them would show as a
        broken pipe, and the 413 or 503 would be lost.
        """
        if self._ended:
            return
        with suppress(TimeoutError):
            async with asyncio.timeout(0 if self.status == 408 else LONGEST_LINGER):
                while self._body_unread:
                    await self.receive()
        await self._send({"type": "http.response.body"})


@dataclass
class ExchangeMiddleware:
    app: ASGIApp
    capacity: Capacity
    metrics: Metrics
    routes: frozenset[str]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        start = time.perf_counter()
        exchange = Exchange(scope, receive, send)
        ticket = scope["ticket"] = Ticket(self.capacity)
        try:
            await self.app(scope, exchange.receive, exchange.send)
        except asyncio.CancelledError:  # The drain's time is up.
            if exchange.status:
                raise
            await Refusal("busy", "the service is shutting down").response()(scope, receive, send)
            exchange.status = 503
            return
        finally:
            ticket.release()
            self._record(scope, exchange, time.perf_counter() - start)
        await exchange.end()

    def _record(self, scope: Scope, exchange: Exchange, seconds: float) -> None:
        """Nothing that a client wrote goes in: unknown paths and methods are all `other`."""
        path = scope["path"].removeprefix(scope.get("root_path", ""))
        route = path if path in self.routes else "other"
        method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
        status = exchange.status or 500
        self.metrics.requests.labels(route, status).inc()
        self.metrics.request_seconds.labels(route).observe(seconds)
        log.log(
            logging.WARNING if status >= 500 else logging.INFO,
            "client=%s method=%s route=%s status=%d in=%d out=%d ms=%.1f",
            *((scope.get("client") or "-")[0], method, route, status),
            *(exchange.received, exchange.sent, 1000 * seconds),
        )
