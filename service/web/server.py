"""`modeplan serve`: binds the port, warms the workers, serves, and drains on SIGTERM."""

import asyncio
import gc
import logging
import math
import signal
import socket
from contextlib import suppress
from functools import partial
from typing import Any, cast

import uvicorn
import uvloop

from service.errors import UsageError
from service.settings import Settings, usable_cores
from service.web.admission import SHARE_FOR_LARGE
from service.web.connection import BoundedConnection
from service.web.routes import create_app
from service.workers.pool import CANNOT_START, Pool

log = logging.getLogger("modeplan")


def serve(settings: Settings) -> int:
    if settings.max_body_bytes > SHARE_FOR_LARGE * settings.max_buffered_bytes:
        least = math.ceil(settings.max_body_bytes / SHARE_FOR_LARGE)
        raise UsageError(f"--max-buffered-bytes must be at least {least}, or the largest body never fits")
    logging.basicConfig(level=settings.log_level.upper(), format="%(asctime)s %(levelname)s %(message)s")
    # Until uvicorn takes the signals over there is nothing to drain, so SIGTERM acts as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with _bind(settings) as listener, suppress(KeyboardInterrupt):
        uvloop.run(_serve(settings, listener))
    log.info("stopped")
    return 0


def _bind(settings: Settings) -> socket.socket:
    """Binds before the workers start, to fail early. Connections are refused until they are warm."""
    listener = socket.socket(socket.AF_INET6 if ":" in settings.host else socket.AF_INET)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((settings.host, settings.port))
    except OSError as error:
        listener.close()
        raise UsageError(f"cannot listen on {settings.host} port {settings.port}: {error.strerror}") from None
    return listener


async def _serve(settings: Settings, listener: socket.socket) -> None:
    size = settings.workers or usable_cores()
    async with Pool(size, reserve=max(2, size // 4), warm=True, overrun=settings.overrun) as pool:
        if pool.broken:
            raise RuntimeError(CANNOT_START)
        server = uvicorn.Server(_config(settings, pool))
        gc.freeze()  # A full collection of FastAPI's objects would stall the loop for tens of milliseconds.
        listener.listen(server.config.backlog)
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        log.info("listening on http://%s:%d with %d workers", host, listener.getsockname()[1], pool.ready)
        # uvicorn raises the signal again after the drain, which must not cut the cleanup short.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, server.handle_exit)
        await server.serve([listener])
        await asyncio.sleep(0.05)  # Requests that outlasted the drain are sending their 503.


def _config(settings: Settings, pool: Pool) -> uvicorn.Config:
    return uvicorn.Config(
        create_app(settings, pool),
        http=cast(Any, partial(BoundedConnection, settings)),
        ws="none",
        lifespan="off",
        log_config=None,
        log_level="error",  # Its warnings are all about malformed requests, which a client can send at will.
        access_log=False,
        proxy_headers=False,
        server_header=False,
        root_path=settings.root_path,
        timeout_keep_alive=math.ceil(settings.client_timeout),
        timeout_graceful_shutdown=math.ceil(settings.drain_timeout),
    )
