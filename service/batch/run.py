"""Sets a batch up, shows its progress, and reports on it however it ends."""

import asyncio
import signal
import sys
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from pathlib import Path
from typing import cast

from tqdm import tqdm

from schemas.module import Options
from service.batch.folder import SUMMARY, OutputFolder
from service.batch.inputs import Input, find_inputs
from service.batch.planner import Planner, Workers
from service.batch.summary import Row, closing_table, summary_csv
from service.errors import needs_extra, printable
from service.settings import usable_cores
from service.workers.pool import Pool

SOME_FAILED = 1
MOST_ERRORS_SHOWN = 20


def run_batch(
    paths: Sequence[Path], out: Path, options: Options, jobs: int | None, scheduler: str | None
) -> int:
    start = time.monotonic()
    inputs = find_inputs(paths, out)
    rows = {input.name: Row(input.name, "pending", input.size) for input in inputs}
    place = _on_cluster(scheduler) if scheduler is not None else _on_this_machine(jobs or usable_cores())
    with OutputFolder(out) as folder:
        try:
            up_to_date = asyncio.run(_plan(inputs, folder, options, place, rows))
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        except asyncio.CancelledError:
            raise KeyboardInterrupt from None
        finally:
            ordered = [rows[name] for name in sorted(rows)]
            if any(row.status != "pending" for row in ordered):  # Otherwise the last summary still holds.
                folder.store_summary(summary_csv(ordered))
            _report_problems(ordered)
    print(closing_table(ordered))
    seconds = time.monotonic() - start
    print(f"{len(rows) - up_to_date} run and {up_to_date} up to date in {seconds:.1f} s; see {out / SUMMARY}")
    return 0 if all(row.status == "ok" for row in ordered) else SOME_FAILED


async def _plan(
    inputs: Sequence[Input],
    folder: OutputFolder,
    options: Options,
    place: AbstractAsyncContextManager[Workers],
    rows: dict[str, Row],
) -> int:
    """Fills `rows` in, and returns how many inputs were up to date."""
    task = cast(asyncio.Task[int], asyncio.current_task())
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, task.cancel)
    async with place as workers:
        # `disable=None` shows the bar only on a terminal.
        with tqdm(
            total=sum(i.size for i in inputs), unit="B", unit_scale=True, leave=False, disable=None
        ) as bar:
            planner = Planner(folder, options, workers, bar.update, rows)
            await planner.plan(inputs)
    return planner.up_to_date


@asynccontextmanager
async def _on_this_machine(size: int) -> AsyncIterator[Workers]:
    async with Pool(size) as pool:
        # Twice as many slots, so that each worker's next job is ready when it finishes.
        yield Workers(pool.submit, asyncio.Semaphore(2 * size))


def _on_cluster(address: str) -> AbstractAsyncContextManager[Workers]:
    with needs_extra("dask", "--scheduler", "dask", "distributed"):
        from service.batch.cluster import on_cluster

    return on_cluster(address)


def _report_problems(rows: Sequence[Row]) -> None:
    messages = [f"{row.input}: {row.error}" for row in rows if row.error]
    if len(messages) > MOST_ERRORS_SHOWN:
        messages[MOST_ERRORS_SHOWN:] = [f"{len(messages) - MOST_ERRORS_SHOWN} more errors are in {SUMMARY}"]
    if pending := sum(row.status == "pending" for row in rows):
        messages.append(f"stopped with {pending} of {len(rows)} inputs pending; the same command resumes")
    for message in messages:
        print(f"modeplan: {printable(message)}", file=sys.stderr)
