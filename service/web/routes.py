"""The application and its routes."""

from functools import partial
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic_core import to_json
from starlette.exceptions import HTTPException
from starlette.routing import Route
from starlette.types import ASGIApp

from schemas.exchange import Health
from service.settings import Settings
from service.version import version
from service.web import openapi
from service.web.admission import Capacity
from service.web.exchange import ExchangeMiddleware
from service.web.jobs import JobRunner
from service.web.metrics import Metrics
from service.web.refusal import Refusal
from service.workers.pool import CANNOT_START, Pool


def create_app(settings: Settings, pool: Pool) -> ASGIApp:
    capacity = Capacity(settings.max_requests, settings.max_buffered_bytes)
    metrics = Metrics(pool, capacity)
    app = FastAPI(
        title="modeplan",
        summary="Plans the floating-point MODE register writes of AMD GPU code.",
        version=version(),
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={Refusal: _reply_to, HTTPException: _reply_to, Exception: _reply_to},
    )
    _add_job_routes(app, JobRunner(settings, pool, metrics))
    _add_other_routes(app, pool, metrics)
    app.openapi = partial(_with_models, app.openapi)  # type: ignore[method-assign]
    paths = frozenset(route.path for route in app.routes if isinstance(route, Route))
    return ExchangeMiddleware(app, capacity, metrics, paths)


def _add_job_routes(app: FastAPI, runner: JobRunner) -> None:
    @app.post("/plan", **openapi.describe("plan"))
    async def plan(request: Request) -> Response:
        """Chooses each kernel's initial mode and places the writes. Every plan is verified first."""
        return await runner.answer("plan", request)

    @app.post("/convert", **openapi.describe("convert"))
    async def convert(request: Request) -> Response:
        """Reads PTX or LLVM IR as a module. Planning that module equals planning the text."""
        return await runner.answer("convert", request)

    @app.post("/check", **openapi.describe("check"))
    async def check(request: Request) -> Response:
        """Verifies any plan on every path and in every wave. A wrong one is a 200 with `valid` false."""
        return await runner.answer("check", request)

    @app.post("/apply", **openapi.describe("apply"))
    async def apply(request: Request) -> Response:
        """Returns the PTX or LLVM IR with its plan applied."""
        return await runner.answer("apply", request)

    @app.post("/view", **openapi.describe("view"))
    async def view(request: Request) -> Response:
        """Returns the conflict viewer for a module as one self-contained page, or its graph for Graphviz."""
        return await runner.answer("view", request)


def _add_other_routes(app: FastAPI, pool: Pool, metrics: Metrics) -> None:
    health: Health = {"status": "ok", "version": version()}

    @app.head("/healthz", include_in_schema=False)
    @app.get("/healthz", **openapi.describe_health())
    async def healthz() -> Response:
        """Answers at once, however busy the workers are."""
        if pool.broken:
            raise Refusal("busy", CANNOT_START)
        return Response(to_json(health), media_type="application/json")

    @app.get("/metrics", name="metrics", **openapi.describe_text("text/plain", "Prometheus text format."))
    async def show_metrics() -> Response:
        """Counts requests, plans and workers."""
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    @app.get("/", **openapi.describe_text("text/html", "The page."))
    def viewer() -> Response:
        """The conflict viewer, which takes a dropped file or pasted text."""
        from service.viewer import landing_page

        return HTMLResponse(landing_page())


def _with_models(generate: Any) -> dict[str, Any]:
    document: dict[str, Any] = generate()  # FastAPI keeps it, so the models are added once.
    if "components" not in document:
        document["components"] = {"schemas": openapi.models()}
    return document


async def _reply_to(request: Request, error: Exception) -> Response:
    if isinstance(error, Refusal):
        return error.response()
    if not isinstance(error, HTTPException):
        return Refusal("internal_error", "internal error; the service's log has the details").response()
    reply = Refusal(
        "method_not_allowed" if error.status_code == 405 else "not_found", error.detail
    ).response()
    reply.headers.update(error.headers or {})
    return reply
