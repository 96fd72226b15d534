"""Describes the routes from the wire models. FastAPI cannot infer them, since it never sees a parsed body."""

from functools import cache
from typing import Any

from pydantic import TypeAdapter
from starlette.responses import Response

from schemas.exchange import CheckRequest, ErrorReply, Health
from schemas.module import Module
from schemas.parsing import adapter
from schemas.plan import Plan
from schemas.verdict import Verdict
from service import samples
from service.job import Command
from service.web.jobs import FORMATS_TAKEN, MEDIA_TYPES, REPLY_TYPES, VIEW_OUTPUTS
from service.web.refusal import Refusal

Json = dict[str, Any]
JSON = MEDIA_TYPES["json"]

OPTION_MEANINGS = {
    "objective": "Fewest executed writes (`speed`, the default), or fewest in the code (`size`).",
    "target": "`gfx10` (the default) writes a pair of fields at a time, and `gfx9` all four.",
    "initial": "Pins this field of every kernel's start mode.",
    "uniform": "Takes every branch as uniform. Default false.",
    "reorder_window": "The most places that an op may move up. Default 32; 0 keeps the order.",
    "time_limit": "Seconds of search, after which the best plan so far is returned. Default 10.",
    "explain": "Adds each block's resolved modes, and each write's cause. Default false.",
}

ERRORS = [
    Refusal("client_timeout", "The body arrived too slowly.", ["body"]),
    Refusal("too_large", "The body is over the size limit, as sent or after gzip decoding.", ["body"]),
    Refusal("unsupported_media_type", "The route does not take this content type or encoding.", ["header"]),
    Refusal("invalid_input", "The input or an option is invalid; `loc` says where.", ["body", "line", 12]),
    Refusal("worker_died", "The worker died, or its plan failed the verifier."),
    Refusal("missing_extra", "The service was installed without support for LLVM IR."),
    Refusal("busy", "The service is full; try again after `Retry-After` seconds."),
    Refusal("overrun", "The job ran far past its time limit, and was stopped."),
]


@cache
def models() -> Json:
    roots: list[Any] = [Module, Plan, CheckRequest, Verdict, ErrorReply, Health]
    _, document = TypeAdapter.json_schemas(
        [(root, "validation", adapter(root)) for root in roots], ref_template="#/components/schemas/{model}"
    )
    return dict(document["$defs"])


def describe(command: Command) -> Json:
    """The arguments of a job route's decorator."""
    errors = {error.status: _error(error) for error in ERRORS}
    return {
        "response_class": Response,
        "responses": {200: _success(command), **errors},
        "openapi_extra": {
            "parameters": _option_parameters() + (_view_parameters() if command == "view" else []),
            "requestBody": {
                "required": True,
                "description": "UTF-8. It may be sent with `Content-Encoding: gzip`.",
                "content": _check_content() if command == "check" else _input_content(command),
            },
        },
    }


def describe_health() -> Json:
    up = {"description": "Up.", "content": {JSON: _json(Health, {"status": "ok", "version": "0.1.0"})}}
    down = _error(Refusal("busy", "Worker processes cannot start."))
    return {"response_class": Response, "responses": {200: up, 503: down}}


def describe_text(media_type: str, description: str) -> Json:
    reply = {"description": description, "content": {media_type: _text()}}
    return {"response_class": Response, "responses": {200: reply}}


def _json(model: type, example: object) -> Json:
    return {"schema": {"$ref": f"#/components/schemas/{model.__name__}"}, "example": example}


def _text(example: str | None = None) -> Json:
    return {"schema": {"type": "string"}} | ({"example": example} if example else {})


def _input_content(command: Command) -> Json:
    content = {"json": _json(Module, samples.MODULE), "ptx": _text(samples.PTX), "llvm": _text(samples.LLVM)}
    return {MEDIA_TYPES[format]: content[format] for format in FORMATS_TAKEN[command]}


def _check_content() -> Json:
    return {JSON: _json(CheckRequest, {"module": samples.MODULE, "plan": samples.PLAN})}


def _success(command: Command) -> Json:
    description, content = {
        "plan": ("The plan.", {JSON: _json(Plan, samples.PLAN)}),
        "convert": ("The module, with the query's options in it.", {JSON: _json(Module, samples.MODULE)}),
        "check": ("The verdict.", {JSON: _json(Verdict, samples.VERDICT)}),
        "apply": ("The new text.", {MEDIA_TYPES[format]: _text() for format in FORMATS_TAKEN["apply"]}),
        "view": ("The page or the graph.", {media_type: _text() for media_type in REPLY_TYPES.values()}),
    }[command]
    return {"description": description, "content": content}


def _error(example: Refusal) -> Json:
    reply = {"description": str(example), "content": {JSON: _json(ErrorReply, example.body)}}
    retry = {"Retry-After": {"description": "Seconds to wait.", "schema": {"type": "integer"}}}
    return reply | {"headers": retry} if example.status == 503 else reply


def _parameter(name: str, schema: Json, description: str) -> Json:
    return {"name": name, "in": "query", "schema": schema, "description": description}


def _option_parameters() -> list[Json]:
    schemas = dict(models()["Options"]["properties"])
    del schemas["initial"]
    schemas |= {f"initial.{field}": schema for field, schema in models()["Mode"]["properties"].items()}
    # Each schema is "this or null", and a query has no null.
    return [
        _parameter(name, schema["anyOf"][0], OPTION_MEANINGS[name.partition(".")[0]])
        for name, schema in schemas.items()
    ]


def _view_parameters() -> list[Json]:
    return [
        _parameter("output", {"type": "string", "enum": list(VIEW_OUTPUTS)}, "Default `html`."),
        _parameter("title", {"type": "string"}, "The page's title, such as the file's name."),
    ]
