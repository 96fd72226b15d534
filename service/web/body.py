"""Receives a request's body, plain or gzip, within the limits on its size and on the client's time."""

import asyncio
import gzip
import io
import zlib

from starlette.requests import Request

from service.settings import Settings
from service.web.admission import Ticket
from service.web.refusal import Refusal

BYTES_PER_TIMEOUT = 2**20
INFLATED_PIECE = 2**20


async def receive_body(request: Request, ticket: Ticket, settings: Settings) -> bytearray:
    is_gzip = _is_gzip(request.headers.get("content-encoding", ""))
    _require_room(int(request.headers.get("content-length", 0)), ticket, settings)
    body = bytearray()
    client = _Upload(request, settings)
    while client.has_more:
        body += await client.next_chunk()
        _require_room(len(body), ticket, settings)
        ticket.hold(len(body))
    return await _inflated(body, ticket, settings) if is_gzip else body


def _is_gzip(encoding: str) -> bool:
    if encoding.lower() not in ("", "identity", "gzip", "x-gzip"):
        raise Refusal(
            "unsupported_media_type", "the only content encoding is gzip", ["header", "content-encoding"]
        )
    return encoding.lower().endswith("gzip")


def _require_room(size: int, ticket: Ticket, settings: Settings) -> None:
    if size > settings.max_body_bytes:
        raise Refusal("too_large", f"the body is over the limit of {settings.max_body_bytes} bytes", ["body"])
    ticket.require_room(size)


async def _inflated(packed: bytearray, ticket: Ticket, settings: Settings) -> bytearray:
    """Decodes in pieces, so that a bomb is refused before it has gone off, and on a thread."""
    # A gzip file ends with its size. That may be untrue, but spares a full service the work of finding out.
    claimed = int.from_bytes(packed[-4:], "little")
    reserved = max(len(packed), claimed if claimed <= settings.max_body_bytes else 0)
    ticket.require_room(reserved)
    ticket.hold(reserved)
    stream, body = gzip.GzipFile(fileobj=io.BytesIO(packed)), bytearray()
    packed.clear()  # The stream has its own copy.
    try:
        while piece := await asyncio.to_thread(stream.read, INFLATED_PIECE):
            body += piece
            if len(body) > reserved:
                _require_room(len(body), ticket, settings)
                ticket.hold(len(body))
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise Refusal("invalid_input", f"the body is not valid gzip: {error}", ["body"]) from None
    ticket.hold(len(body))
    return body


class _Upload:
    """The bytes as sent. Each MiB has its own allowance of waiting, so a trickle ends as a stall does."""

    def __init__(self, request: Request, settings: Settings) -> None:
        self.has_more = True
        self._request, self._settings = request, settings
        self._received = 0
        self._patience = settings.client_timeout

    async def next_chunk(self) -> bytes:
        now = asyncio.get_running_loop().time
        start = now()
        try:
            async with asyncio.timeout(self._patience):
                message = await self._request.receive()
        except TimeoutError:
            raise Refusal("client_timeout", "the body arrived too slowly", ["body"]) from None
        if message["type"] == "http.disconnect":
            raise Refusal("client_left", "the client left")
        chunk: bytes = message.get("body", b"")
        self.has_more = message.get("more_body", False)
        self._patience -= now() - start
        if self._received % BYTES_PER_TIMEOUT + len(chunk) >= BYTES_PER_TIMEOUT:
            self._patience = self._settings.client_timeout
        self._received += len(chunk)
        return chunk
