"""Batch runs on a real Dask scheduler with two real workers, all on loopback."""

import json
import subprocess
import sys

import psutil
import pytest

from service import samples
from tests.service.support import COMMAND, ENVIRONMENT, alternating, kill_family, modeplan, wait_until

pytest.importorskip("distributed", reason="needs the dask extra")

LOOPBACK = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]
FILES = 120


@pytest.fixture
def spawn(tmp_path):
    started = []

    def spawn(*command, cwd=tmp_path, **how):
        how.setdefault("stderr", subprocess.DEVNULL)
        started.append(psutil.Popen(command, env=ENVIRONMENT, cwd=cwd, **how))
        return started[-1]

    yield spawn
    for process in started:
        with process:
            kill_family(process)


def address_in(file):
    try:
        return json.loads(file.read_text())["address"]
    except (FileNotFoundError, ValueError):
        return None


def outputs(out):
    return {path.name: path.read_bytes() for path in out.glob("*.plan.json*")}


def test_a_cluster_gives_the_local_bytes_though_a_worker_dies(tmp_path, spawn):
    corpus = tmp_path / "in"
    corpus.mkdir()
    for index in range(FILES):
        (corpus / f"{index}.json").write_bytes(alternating(300 + index))
    (corpus / "k.ptx").write_text(samples.PTX)
    (corpus / "bad.ptx").write_text(samples.PTX[:-20])
    (corpus / "m.jsonl").write_bytes(b"\n".join([alternating(1), b"{", b"", alternating(2)]))

    dask = [sys.executable, "-m", "dask"]
    scheduler = spawn(*dask, "scheduler", "--port", "0", "--scheduler-file", "scheduler.json", *LOOPBACK)
    address = wait_until(lambda: address_in(tmp_path / "scheduler.json"))
    workers = [spawn(*dask, "worker", address, "--nthreads", "1", "--no-nanny", *LOOPBACK) for _ in range(2)]
    assert modeplan("batch", corpus, "--out", tmp_path / "local").returncode == 1
    wait_until(lambda: all(worker.net_connections("tcp") for worker in workers))
    wait_until(lambda: all(any(c.raddr for c in worker.net_connections("tcp")) for worker in workers))

    def start(out):
        command = [*COMMAND, "batch", ".", "--out", tmp_path / out, "--scheduler", address]
        return spawn(*command, cwd=corpus, stderr=subprocess.PIPE)

    run = start("remote")
    wait_until(lambda: len(outputs(tmp_path / "remote")) >= 5 and all(w.children() for w in workers))
    kill_family(workers[0])
    assert len(outputs(tmp_path / "remote")) < FILES
    messages = run.communicate()[1].decode()
    assert run.returncode == 1 and "bad.ptx: line " in messages and "Traceback" not in messages
    assert outputs(tmp_path / "remote") == outputs(tmp_path / "local")
    assert len(outputs(tmp_path / "remote")) == FILES + 2

    run = start("orphaned")
    wait_until(lambda: outputs(tmp_path / "orphaned"))
    scheduler.kill()
    messages = run.communicate()[1].decode()
    assert run.returncode == 2 and "the Dask cluster failed" in messages and "pending" in messages
