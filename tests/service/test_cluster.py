"""Batch runs on a real Dask scheduler with two real workers, all on loopback."""

import json
import subprocess
import sys

import psutil
import pytest

from service import samples
from tests.service.support import COMMAND, ENVIRONMENT, Trap, alternating, kill_family, modeplan, wait_until

pytest.importorskip("distributed", reason="needs the dask extra")

LOOPBACK = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]
FILES = 30


@pytest.fixture
def trap(tmp_path_factory):
    return Trap(tmp_path_factory.mktemp("trap"))


@pytest.fixture
def spawn(tmp_path, trap):
    started = []

    def spawn(*command, cwd=tmp_path, **how):
        how.setdefault("stderr", subprocess.DEVNULL)
        started.append(psutil.Popen(command, env=ENVIRONMENT | trap.env, cwd=cwd, **how))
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


def test_a_cluster_gives_the_local_bytes_though_a_worker_dies(tmp_path, spawn, trap):
    corpus = tmp_path / "in"
    corpus.mkdir()
    for index in range(FILES):
        (corpus / f"{index}.json").write_bytes(alternating(index, "hangs" if index == FILES // 2 else "k"))
    (corpus / "k.ptx").write_text(samples.PTX)
    (corpus / "bad.ptx").write_text(samples.PTX[:-20])
    (corpus / "m.jsonl").write_bytes(b"\n".join([alternating(1), b"{", b"", alternating(2)]))

    dask = [sys.executable, "-m", "dask"]
    scheduler = spawn(*dask, "scheduler", "--port", "0", "--scheduler-file", "scheduler.json", *LOOPBACK)
    address = wait_until(lambda: address_in(tmp_path / "scheduler.json"))
    workers = [spawn(*dask, "worker", address, "--nthreads", "1", "--no-nanny", *LOOPBACK) for _ in range(2)]
    assert modeplan("batch", corpus, "--out", tmp_path / "local").returncode == 1

    def start(out):
        command = [*COMMAND, "batch", ".", "--out", tmp_path / out, "--scheduler", address]
        return spawn(*command, cwd=corpus, stderr=subprocess.PIPE)

    run = start("remote")
    holder = trap.await_victim().parent()
    assert holder.pid in [worker.pid for worker in workers]
    kill_family(holder)
    trap.disarm()
    messages = run.communicate()[1].decode()
    assert run.returncode == 1 and "bad.ptx: line " in messages and "Traceback" not in messages
    assert outputs(tmp_path / "remote") == outputs(tmp_path / "local")
    assert len(outputs(tmp_path / "remote")) == FILES + 2

    trap.arm()
    run = start("orphaned")
    trap.await_victim()
    scheduler.kill()
    messages = run.communicate()[1].decode()
    assert run.returncode == 2 and "the Dask cluster failed" in messages and "pending" in messages


def test_a_bad_address_is_named_and_the_last_summary_stays(tmp_path):
    (tmp_path / "k.json").write_bytes(alternating(1))
    command = ["batch", tmp_path / "k.json", "--out", tmp_path / "out"]
    modeplan(*command)
    summary = (tmp_path / "out" / "summary.csv").read_text()
    result = modeplan(*command, "--scheduler", "tpc://127.0.0.1:8786")
    assert result.returncode == 2
    assert result.stderr.splitlines()[-1].startswith(b"modeplan: cannot reach the Dask scheduler at tpc:")
    assert (tmp_path / "out" / "summary.csv").read_text() == summary
