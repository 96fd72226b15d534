"""Error replies. Every one has FastAPI's usual body: `detail`, a list of `loc`, `msg` and `type`."""

from collections.abc import Iterable

from pydantic_core import to_json
from starlette.responses import Response

from schemas.exchange import ErrorReply
from service.errors import clipped

RETRY_AFTER_SECONDS = 1

STATUS_OF_TYPE = {
    "not_found": 404,
    "method_not_allowed": 405,
    "client_timeout": 408,
    "too_large": 413,
    "unsupported_media_type": 415,
    "invalid_input": 422,
    "headers_too_large": 431,
    "client_left": 499,  # As in nginx. Only the log and the metrics see it.
    "internal_error": 500,
    "worker_died": 500,
    "missing_extra": 501,
    "busy": 503,
    "overrun": 504,
}


class Refusal(Exception):
    """Raised anywhere in a route to end the request with an error reply."""

    def __init__(self, type: str, msg: str, loc: Iterable[str | int] = ()) -> None:
        super().__init__(msg)
        self.status = STATUS_OF_TYPE[type]
        self.body: ErrorReply = {"detail": [{"loc": list(loc), "msg": clipped(msg), "type": type}]}

    def response(self) -> Response:
        headers = {"retry-after": str(RETRY_AFTER_SECONDS)} if self.status == 503 else None
        return Response(to_json(self.body) + b"\n", self.status, headers, "application/json")
