"""Runs the real command and a real server, and makes modules for them."""

import contextlib
import json
import os
import re
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx
import psutil
from prometheus_client.parser import text_string_to_metric_families

ROOT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-P", "-m", "service"]
ENVIRONMENT = {k: v for k, v in os.environ.items() if not k.startswith("MODEPLAN_")} | {
    "PYTHONPATH": str(ROOT)
}
JSON = {"content-type": "application/json"}
PTX = {"content-type": "text/x-ptx"}
LLVM = {"content-type": "text/x-llvm"}
PATIENCE = 120

TRAPPED_SOLVER = """
import os, pathlib, time, solver

def plan(module, real=solver.plan, here=pathlib.Path(__file__).parent):
    name = module["functions"][0]["name"]
    if name == "cursed":
        raise solver.WrongPlanError({"function": name, "msg": "first\\nforged line"})
    if name == "hangs":
        (here / "victim").write_text(str(os.getpid()))
        while (here / "armed").exists():
            time.sleep(0.01)
    if name == "leaks":
        solver.leaked = b"x" * 400 * 2**20
        time.sleep(0.1)
    return real(module)

solver.plan = plan
"""


def modeplan(*arguments, stdin=b"", env=(), **how):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(
        command, input=stdin, capture_output=True, env=ENVIRONMENT | dict(env), timeout=PATIENCE, **how
    )


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError("the awaited state never came")
        time.sleep(0.01)
    return result


def alternating(writes, name="k", padding=0):
    """A module whose only plan has `writes` writes, so that an answer shows which request it is for."""
    ops = [{"rounding_f32": ("up", "down")[index % 2]} for index in range(writes + 1)]
    function = {"name": name, "kind": "kernel", "blocks": [{"id": "entry", "ops": ops}]}
    return json.dumps({"functions": [function]}).encode() + b" " * padding


class Trap:
    """Processes started with `env` have the real solver, but for three function names.

    A worker that plans `hangs` stops there, until it is killed or the trap is disarmed. The plan for
    `cursed` fails the verifier, and `leaks` leaves 400 MiB behind.
    """

    def __init__(self, folder):
        self._armed, self._victim = folder / "armed", folder / "victim"
        self.arm()
        (folder / "sitecustomize.py").write_text(TRAPPED_SOLVER)
        self.env = {"PYTHONPATH": f"{ROOT}{os.pathsep}{folder}"}

    def arm(self):
        self._victim.write_text("")
        self._armed.touch()

    def await_victim(self):
        return psutil.Process(int(wait_until(self._victim.read_text)))

    def disarm(self):
        self._armed.unlink()


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def kill_family(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        for member in [process, *process.children(recursive=True)]:
            with contextlib.suppress(psutil.NoSuchProcess):
                member.kill()


class Server:
    def __init__(self, folder, *flags, env=()):
        self._log = folder / "server.log"
        with self._log.open("wb") as log:
            command = [*COMMAND, "serve", "--port", "0", *map(str, flags)]
            self.process = psutil.Popen(command, stderr=log, env=ENVIRONMENT | dict(env), cwd=folder)

    def __enter__(self):
        def address():
            assert self.process.poll() is None, self.log
            return re.search(r"listening on http://(\S+):(\d+)", self.log)

        found = wait_until(address)
        self.address = found[1], int(found[2])
        self.url = f"http://{found[1]}:{found[2]}"
        self.client = httpx.Client(base_url=self.url, timeout=PATIENCE, trust_env=False)
        self.get = self.client.get
        return self

    def __exit__(self, *exception):
        self.client.close()
        kill_family(self.process)
        self.process.wait()

    @property
    def log(self):
        return self._log.read_text()

    def post(self, route, body, headers=JSON):
        return self.client.post(route, content=body, headers=headers)

    def metric(self, name):
        families = text_string_to_metric_families(self.get("/metrics").text)
        return sum(s.value for family in families for s in family.samples if s.name == f"modeplan_{name}")

    def await_metric(self, name, value):
        wait_until(lambda: self.metric(name) == value)

    def connect(self, sending=b""):
        connection = socket.create_connection(self.address, timeout=PATIENCE)
        connection.sendall(sending)
        return connection

    @contextlib.contextmanager
    def frozen_workers(self):
        """Every job hangs, for exactly as long as the test wants."""
        workers = self.process.children()
        for worker in workers:
            worker.suspend()
        try:
            yield workers
        finally:
            for worker in workers:
                with contextlib.suppress(psutil.NoSuchProcess):
                    worker.resume()


def request_head(route, length):
    return f"POST {route} HTTP/1.1\r\nhost: test\r\ncontent-length: {length}\r\n\r\n".encode()


def problem(reply, status):
    assert reply.status_code == status, reply.text
    (only,) = reply.json()["detail"]
    assert set(only) == {"loc", "msg", "type"}
    return only
