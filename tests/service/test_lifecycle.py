"""Workers that die or hang, clients that leave, and the server's own start and end."""

import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.service.support import (
    Server,
    Trap,
    alternating,
    is_gone,
    modeplan,
    problem,
    request_head,
    wait_until,
)

WORKERS = 3  # One for large modules, and two kept for small ones.


@pytest.fixture(scope="module")
def trap(tmp_path_factory):
    return Trap(tmp_path_factory.mktemp("trap"))


@pytest.fixture(scope="module")
def running(tmp_path_factory, trap):
    with Server(tmp_path_factory.mktemp("server"), "--workers", 1, "--overrun", 2, env=trap.env) as server:
        yield server


@pytest.fixture
def server(running):
    yield running
    assert running.post("/plan", alternating(5)).json()["cost"]["writes"] == 5
    running.await_metric("workers", WORKERS)
    assert len(running.process.children()) == WORKERS


def test_a_dead_worker_fails_only_the_request_that_it_held(server, trap):
    with ThreadPoolExecutor(2) as clients:
        held = clients.submit(server.post, "/plan", alternating(1, "hangs", padding=2**20))
        worker = trap.await_victim()
        queued = clients.submit(server.post, "/plan", alternating(2, padding=2**20))
        server.await_metric("jobs_waiting", 1)
        assert server.post("/plan", alternating(3)).json()["cost"]["writes"] == 3
        worker.kill()
        assert problem(held.result(), 500)["type"] == "worker_died"
        assert queued.result().json()["cost"]["writes"] == 2


def test_idle_workers_that_die_fail_nothing(server):
    workers = server.process.children()
    for worker in workers:
        worker.kill()
    wait_until(lambda: all(map(is_gone, workers)))
    assert server.post("/plan", alternating(1)).status_code == 200


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells a worker its size")
def test_a_worker_that_stays_large_answers_and_is_then_replaced(server):
    workers, restarts = server.process.children(), server.metric("worker_restarts_total")
    assert server.post("/plan", alternating(2, "leaks")).json()["cost"]["writes"] == 2
    wait_until(lambda: set(server.process.children()) - set(workers))
    assert sum(map(is_gone, workers)) == 1
    assert server.metric("worker_restarts_total") == restarts


def test_a_job_that_hangs_is_killed(server):
    with server.frozen_workers() as workers:
        assert problem(server.post("/plan?time_limit=0", alternating(1)), 504)["type"] == "overrun"
        assert sum(map(is_gone, workers)) == 1


def test_a_client_that_leaves_frees_its_worker_and_its_place_in_the_queue(server):
    body = alternating(1, padding=2**20)
    request = request_head("/plan?time_limit=600", len(body)) + body
    with server.frozen_workers() as workers:
        with server.connect(request):
            server.await_metric("workers_busy", 1)
            with server.connect(request):
                server.await_metric("jobs_waiting", 1)
            server.await_metric("jobs_waiting", 0)
        server.await_metric("workers_busy", 0)
        assert sum(map(is_gone, workers)) == 1
    assert server.metric("requests_in_flight") == server.metric("buffered_bytes") == 0


def refuses_connections(server):
    with socket.socket() as probe:
        return probe.connect_ex(server.address) != 0


def test_sigterm_to_the_whole_group_drains(tmp_path):
    with Server(tmp_path, "--workers", 1) as server, ThreadPoolExecutor(1) as client:
        with server.frozen_workers() as workers:
            reply = client.submit(server.post, "/plan", alternating(4))
            server.await_metric("workers_busy", 1)
            for process in (server.process, *workers):
                process.send_signal(signal.SIGTERM)
            wait_until(lambda: refuses_connections(server))
        assert reply.result().json()["cost"]["writes"] == 4
        assert server.process.wait() == 0
        assert all(map(is_gone, workers)) and "Traceback" not in server.log


def test_a_drain_has_an_end(tmp_path):
    with (
        Server(tmp_path, "--workers", 1, "--drain-timeout", 1) as server,
        ThreadPoolExecutor(1) as client,
        server.frozen_workers() as workers,
    ):
        reply = client.submit(server.post, "/plan?time_limit=600", alternating(4))
        server.await_metric("workers_busy", 1)
        server.process.terminate()
        problem(reply.result(), 503)
        assert server.process.wait() == 0
        assert all(map(is_gone, workers)) and "Traceback" not in server.log


def test_a_wrong_plan_is_a_500_and_workers_end_with_a_killed_server(tmp_path, trap):
    with Server(tmp_path, "--workers", 1, env=trap.env) as server:
        assert problem(server.post("/plan", alternating(1, name="cursed")), 500)["type"] == "internal_error"
        assert "WrongPlanError" in server.log and "\nforged" not in server.log
        assert server.metric("worker_restarts_total") == 0
        workers = server.process.children()
        server.process.kill()
        wait_until(lambda: all(map(is_gone, workers)))


def test_bad_settings_and_a_taken_port_stop_the_start(server):
    for flags, env, expected in (
        (["--port", server.address[1]], {}, "cannot listen on 127.0.0.1"),
        (["--host", ""], {}, "the host is empty"),
        (
            [],
            {"MODEPLAN_WORKERS": "many"},
            "'many' is not a whole number of at least 0 (from $MODEPLAN_WORKERS)",
        ),
        (["--max-buffered-bytes", 1000], {}, "the largest body never fits"),
    ):
        result = modeplan("serve", *flags, env=env)
        assert result.returncode == 2 and expected in result.stderr.decode()


def test_behind_a_prefix_the_api_page_finds_its_schema_and_routes_keep_their_names(tmp_path):
    with Server(tmp_path, "--workers", 1, "--root-path", "/tools/modeplan") as server:
        assert "/tools/modeplan/openapi.json" in server.get("/docs").text
        assert server.get("/openapi.json").json()["components"]["schemas"]["Module"]
        assert server.post("/plan", alternating(1)).status_code == 200
        wait_until(lambda: "route=/plan status=200" in server.log)
