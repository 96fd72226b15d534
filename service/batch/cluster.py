"""Runs a batch's jobs on a Dask cluster. Inputs and plans travel as bytes, so no file system is shared."""

import asyncio
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache, partial
from typing import Any

import dask.config
import distributed

from service.batch.planner import Workers
from service.errors import UsageError
from service.job import Job
from service.version import build
from service.workers.messages import Done, Failure
from service.workers.pool import Pool

CONNECT_SECONDS = 15
CENSUS_SECONDS = 2
# The round trip through the scheduler takes longer than most jobs do.
JOBS_PER_THREAD = 4


@asynccontextmanager
async def on_cluster(address: str) -> AsyncIterator[Workers]:
    slots = asyncio.Semaphore(1)  # One job may always go out: if the scheduler is lost, its failure says so.
    # Dask advises scattering large arguments. But those are lost with their worker, and a task's are not.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1GB"}):
        client = await _connect(address)
        census = asyncio.create_task(_count_threads(client, slots))
        try:
            yield Workers(partial(_submit, client), slots)
        finally:
            census.cancel()
            await asyncio.gather(census, client.close(), return_exceptions=True)


async def _connect(address: str) -> Any:
    new_client: Any = distributed.Client
    client = new_client(address, asynchronous=True, timeout=CONNECT_SECONDS, set_as_default=False)
    try:
        return await client
    except (OSError, ValueError) as error:
        await client.close()
        raise UsageError(f"cannot reach the Dask scheduler at {address}: {error}") from None


async def _count_threads(client: Any, slots: asyncio.Semaphore) -> None:
    """Adds slots as workers join."""
    granted, threads = 1, None
    while True:
        before, threads = threads, sum((await client.nthreads()).values())
        if threads == 0 != before:
            print("modeplan: the cluster has no workers; waiting for one", file=sys.stderr)
        while granted < JOBS_PER_THREAD * threads:
            granted += 1
            slots.release()
        await asyncio.sleep(CENSUS_SECONDS)


async def _submit(client: Any, job: Job) -> Done:
    try:
        done: Done = await client.submit(_run_on_worker, job, build(), pure=False, priority=len(job.data))
    except distributed.KilledWorker:
        return Done(Failure("worker_died", "several Dask workers died while they held this job"))
    except UsageError:
        raise
    except Exception as error:
        raise UsageError(f"the Dask cluster failed: {error!r}") from None
    return done


async def _run_on_worker(job: Job, client_build: str) -> Done:
    if client_build != build():
        raise UsageError(f"a Dask worker has modeplan {build()}, not {client_build}; install the same one")
    return await _pool().submit(job)


@cache
def _pool() -> Pool:
    """A process for each of this Dask worker's threads. They end with it, when their sockets close.

    Threads would share one core, and a job that crashed or hung would take the Dask worker along.
    """
    return Pool(distributed.get_worker().state.nthreads)
