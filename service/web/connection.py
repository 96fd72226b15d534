"""Bounds what a connection can hold outside a route: uvicorn limits neither headers nor stalls."""

import asyncio
from http import HTTPStatus
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from service.settings import Settings
from service.web.refusal import Refusal

MAX_HEADER_BYTES = 64 * 2**10
MAX_PIPELINED_REQUESTS = 128


class BoundedConnection(HttpToolsProtocol):
    """Drops a client that is too slow to send its headers or to take its reply."""

    def __init__(self, settings: Settings, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._settings = settings
        self._header_bytes = 0
        self._timers: dict[str, asyncio.TimerHandle] = {}

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        if len(self.connections) > self._settings.max_connections:
            self._refuse(Refusal("busy", "too many open connections; try again shortly"))
        self._wait_for("headers")

    def connection_lost(self, exc: Exception | None) -> None:
        for timer in self._timers.values():
            timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: Any) -> None:
        # The parser's callbacks clear the count, so it grows only during headers and trailers.
        self._header_bytes += len(data)
        super().data_received(data)
        if len(self.pipeline) > MAX_PIPELINED_REQUESTS:
            self.transport.abort()
        elif self._header_bytes > MAX_HEADER_BYTES:
            self._refuse(Refusal("headers_too_large", f"the headers are over {MAX_HEADER_BYTES} bytes"))

    def on_headers_complete(self) -> None:
        self._header_bytes = 0
        self._stop_waiting_for("headers")
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._header_bytes = 0
        super().on_body(body)

    def on_response_complete(self) -> None:
        if not self.pipeline or self.transport.is_closing():
            self._wait_for("headers")
        super().on_response_complete()  # type: ignore[no-untyped-call,unused-ignore]

    def pause_writing(self) -> None:
        self._wait_for("reading")
        super().pause_writing()

    def resume_writing(self) -> None:
        self._stop_waiting_for("reading")
        super().resume_writing()

    def _wait_for(self, event: str) -> None:
        self._stop_waiting_for(event)
        self._timers[event] = self.loop.call_later(self._settings.client_timeout, self.transport.abort)

    def _stop_waiting_for(self, event: str) -> None:
        if timer := self._timers.pop(event, None):
            timer.cancel()

    def _refuse(self, refusal: Refusal) -> None:
        if self.transport.is_closing():
            return
        reply = refusal.response()
        status = f"HTTP/1.1 {refusal.status} {HTTPStatus(refusal.status).phrase}".encode()
        lines = [status, *map(b": ".join, reply.raw_headers), b"connection: close", b"", reply.body]
        self.transport.write(b"\r\n".join(lines))
        self.transport.close()
