"""Receives a request's body, plain or gzip, within the limits on its size and on the client's time."""

import asyncio
import zlib
from collections.abc import Iterator

from starlette.requests import Request

from service.settings import Settings
from service.web.admission import Ticket
from service.web.refusal import Refusal

BYTES_PER_TIMEOUT = 2**20
INFLATED_PIECE = 256 * 2**10


async def receive_body(request: Request, ticket: Ticket, settings: Settings) -> bytearray:
    inflater = _inflater_for(request.headers.get("content-encoding", "identity"))
    body = bytearray()

    def require_room(size: int) -> None:
        if size > settings.max_body_bytes:
            raise _too_large(settings)
        ticket.require_room(size)

    def keep(piece: bytes) -> None:
        require_room(len(body) + len(piece))
        body.extend(piece)
        ticket.hold(len(body))

    require_room(int(request.headers.get("content-length", 0)))
    client = _Upload(request, settings)
    while client.has_more:
        chunk = await client.next_chunk()
        if inflater is None:
            keep(chunk)
            continue
        pieces = inflater.inflate(chunk)
        # On a thread, or many gzip bodies at once would keep the event loop from everything else.
        while (piece := await asyncio.to_thread(next, pieces, None)) is not None:
            keep(piece)
    if inflater is not None and not inflater.complete:
        raise Refusal("invalid_input", "the gzip data is cut short", ["body"])
    return body


def _too_large(settings: Settings) -> Refusal:
    return Refusal("too_large", f"the body is over the limit of {settings.max_body_bytes} bytes", ["body"])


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
        if self._received > self._settings.max_body_bytes:
            raise _too_large(self._settings)
        return chunk


class _Inflater:
    """Decodes gzip in bounded pieces, so that a bomb is refused before it has gone off."""

    def __init__(self) -> None:
        self._member = zlib.decompressobj(wbits=31)

    @property
    def complete(self) -> bool:
        return self._member.eof

    def inflate(self, data: bytes) -> Iterator[bytes]:
        while data:
            if self._member.eof:  # A gzip file is any number of members, one after another.
                self._member = zlib.decompressobj(wbits=31)
            try:
                yield self._member.decompress(data, INFLATED_PIECE)
            except zlib.error as error:
                raise Refusal("invalid_input", f"the body is not valid gzip: {error}", ["body"]) from None
            data = self._member.unused_data if self._member.eof else self._member.unconsumed_tail


def _inflater_for(encoding: str) -> _Inflater | None:
    match encoding.strip().lower():
        case "identity" | "":
            return None
        case "gzip" | "x-gzip":
            return _Inflater()
    raise Refusal(
        "unsupported_media_type", "the only content encoding is gzip", ["header", "content-encoding"]
    )
