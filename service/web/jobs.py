"""Turns a request into a job, and a worker's answer into the reply. No body is parsed here."""

import asyncio
import logging
from collections.abc import Iterable
from dataclasses import dataclass

from starlette.requests import Request
from starlette.responses import Response

from schemas.errors import InputError
from schemas.module import Options
from service.errors import clipped, printable
from service.job import Command, Format, Job
from service.options import parse_options
from service.settings import Settings
from service.web.admission import Ticket
from service.web.body import receive_body
from service.web.metrics import Metrics
from service.web.refusal import Refusal
from service.workers.messages import Done, Failure
from service.workers.pool import Pool

MEDIA_TYPES: dict[Format, str] = {"json": "application/json", "ptx": "text/x-ptx", "llvm": "text/x-llvm"}
ALL_FORMATS = tuple(MEDIA_TYPES)
FORMATS_TAKEN: dict[Command, tuple[Format, ...]] = {
    "plan": ALL_FORMATS,
    "convert": ALL_FORMATS,
    "check": ("json",),
    "apply": ("ptx", "llvm"),
    "view": ALL_FORMATS,
}
VIEW_PARAMETERS = ("output", "title")
VIEW_OUTPUTS: dict[str, Command] = {"html": "view", "dot": "dot"}
REPLY_TYPES: dict[Command, str] = {"view": "text/html", "dot": "text/vnd.graphviz"}

log = logging.getLogger("modeplan")


@dataclass
class JobRunner:
    settings: Settings
    pool: Pool
    metrics: Metrics

    async def answer(self, command: Command, request: Request) -> Response:
        job = _job_without_data(command, request)
        ticket: Ticket = request.scope["ticket"]
        done = await self._run(job, request, ticket)
        self.metrics.job_seconds.inc(done.seconds)
        if isinstance(done.outcome, Failure):
            raise _refusal_for(done.outcome)
        output, figures = done.outcome
        if figures is not None:
            self.metrics.plans.labels(str(figures.optimal).lower()).inc()
        ticket.hold(len(output))
        media_type = REPLY_TYPES.get(job.command, MEDIA_TYPES[job.format if command == "apply" else "json"])
        return Response(output, media_type=media_type)

    async def _run(self, job: Job, request: Request, ticket: Ticket) -> Done:
        body = await receive_body(request, ticket, self.settings)
        ticket.join_queue()
        reply = self.pool.submit(job._replace(data=body))
        # After the body, the only message that can still come says that the client has left.
        departure = asyncio.ensure_future(request.receive())
        departure.add_done_callback(lambda _: reply.cancel())
        try:
            return await reply
        except asyncio.CancelledError:
            if departure.done():
                raise Refusal("client_left", "the client left") from None
            raise
        finally:
            departure.cancel()


def _job_without_data(command: Command, request: Request) -> Job:
    format = _format_of(request, FORMATS_TAKEN[command])
    query = request.query_params
    if command != "view":
        return Job(command, format, b"", _options(query.multi_items()))
    options = _options(item for item in query.multi_items() if item[0] not in VIEW_PARAMETERS)
    for name in VIEW_PARAMETERS:
        if len(query.getlist(name)) > 1:
            raise Refusal("invalid_input", "given more than once", ["query", name])
    if (output := query.get("output", "html")) not in VIEW_OUTPUTS:
        raise Refusal("invalid_input", "Input should be 'html' or 'dot'", ["query", "output"])
    return Job(VIEW_OUTPUTS[output], format, b"", options, title=query.get("title", "module"))


def _format_of(request: Request, taken: tuple[Format, ...]) -> Format:
    media_type = request.headers.get("content-type", MEDIA_TYPES["json"]).partition(";")[0].strip().lower()
    for format in taken:
        if MEDIA_TYPES[format] == media_type:
            return format
    message = f"this route takes {' or '.join(MEDIA_TYPES[format] for format in taken)}, not {media_type!r}"
    if taken == FORMATS_TAKEN["check"]:
        message += '; send PTX or LLVM IR as {"ptx": text, "plan": plan} or {"llvm": text, "plan": plan}'
    raise Refusal("unsupported_media_type", message, ["header", "content-type"])


def _options(query: Iterable[tuple[str, str]]) -> Options:
    try:
        return parse_options(query)
    except InputError as error:
        raise Refusal("invalid_input", error.msg, ["query", clipped(str(error.loc[0]))]) from None


def _refusal_for(failure: Failure) -> Refusal:
    if failure.kind == "invalid_input":
        return Refusal(failure.kind, failure.msg, ["body", *failure.loc])
    log.error("%s: %s", failure.kind, printable(failure.traceback or failure.msg))
    return Refusal(failure.kind, failure.msg)
