"""What floods, stalls and oversized requests can hold, and for how long."""

import contextlib
import gzip
import http.client
import json
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from schemas.limits import MAX_OPS
from service.json_input import MAX_JSON_OBJECTS
from tests.service.support import JSON, Server, alternating, problem, request_head, wait_until

MIB = 2**20
MAX_BODY = 12 * MIB


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    flags = ["--workers", 1, "--max-body-bytes", MAX_BODY, "--max-buffered-bytes", 16 * MIB]
    # The flag for the workers must win over its variable.
    env = {"MODEPLAN_MAX_REQUESTS": "4", "MODEPLAN_WORKERS": "9", "MODEPLAN_MAX_CONNECTIONS": "30"}
    with Server(tmp_path_factory.mktemp("server"), *flags, env=env) as server:
        yield server


@pytest.fixture
def server(running):
    yield running
    running.await_metric("requests_in_flight", 0)
    running.await_metric("buffered_bytes", 0)
    assert "Traceback" not in running.log


@pytest.fixture(scope="module")
def impatient(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server"), "--workers", 1, "--client-timeout", 0.5) as server:
        yield server


@pytest.fixture(scope="module")
def patient(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server"), "--workers", 1) as server:
        yield server


def read_reply(connection):
    reply = http.client.HTTPResponse(connection)
    reply.begin()
    return reply.status, json.loads(reply.read())


def is_closed(connection):
    with contextlib.suppress(ConnectionResetError):
        return connection.recv(1) == b""
    return True


def test_the_size_limit_holds_however_the_body_comes(server):
    fits = alternating(1).ljust(MAX_BODY)
    zipped = JSON | {"content-encoding": "gzip"}
    assert server.post("/plan", fits).status_code == 200
    assert server.post("/plan", gzip.compress(fits), zipped).status_code == 200
    problem(server.post("/plan", fits + b" "), 413)
    problem(server.post("/plan", iter([fits, b" "])), 413)
    problem(server.post("/plan", gzip.compress(bytes(8 * MIB)) * 1000, zipped), 413)


def test_an_announced_size_is_refused_before_the_body_is_sent(server):
    with server.connect(request_head("/plan", 10**12)) as connection:
        assert read_reply(connection)[0] == 413


def test_a_client_that_reads_only_after_sending_everything_sees_its_refusal(server):
    with contextlib.closing(http.client.HTTPConnection(*server.address)) as connection:
        connection.request("POST", "/plan", bytes(3 * MAX_BODY), {"connection": "close"})
        assert connection.getresponse().status == 413


def test_large_requests_leave_workers_and_places_for_small_ones(server):
    large, small = alternating(1, padding=MIB), alternating(2)
    with ThreadPoolExecutor(4) as clients:
        with server.frozen_workers():
            replies = [clients.submit(server.post, "/plan", large) for _ in range(3)]
            server.await_metric("jobs_waiting", 2)
            assert problem(server.post("/plan", large), 503)["type"] == "busy"
            replies.append(clients.submit(server.post, "/plan", small))
            server.await_metric("workers_busy", 2)
            assert server.metric("jobs_waiting") == 2
            assert server.post("/plan", small).headers["retry-after"] == "1"
            assert server.get("/healthz").status_code == 200
        assert [reply.result().json()["cost"]["writes"] for reply in replies] == [1, 1, 1, 2]


def test_bytes_count_as_they_arrive_and_are_freed_when_the_client_leaves(server):
    with server.connect(request_head("/plan", MAX_BODY) + b"{") as connection:
        server.await_metric("buffered_bytes", 1)
        assert server.post("/plan", alternating(1, padding=4 * MIB)).status_code == 200
        connection.sendall(bytes(10 * MIB - 1))
        server.await_metric("buffered_bytes", 10 * MIB)
        problem(server.post("/plan", alternating(1, padding=4 * MIB)), 503)
        problem(server.post("/plan", iter([alternating(1, padding=4 * MIB)])), 503)
        zipped = JSON | {"content-encoding": "gzip"}
        packed = gzip.compress(alternating(1, padding=4 * MIB))
        problem(server.post("/plan", packed, zipped), 503)
        problem(server.post("/plan", packed + gzip.compress(b" "), zipped), 503)  # It claims one byte.
        assert server.post("/plan", alternating(1)).status_code == 200


def test_endless_headers_are_cut_off(server):
    with server.connect(b"GET /healthz HTTP/1.1\r\nhost: test\r\nx: " + b"x" * 66_000) as connection:
        assert read_reply(connection)[0] == 431


def test_too_many_connections_get_a_503(server):
    with contextlib.ExitStack() as stack:
        connections = [stack.enter_context(server.connect()) for _ in range(31)]
        assert read_reply(connections[-1])[0] == 503
    wait_until(lambda: len(server.process.net_connections("tcp")) < 20)


@pytest.mark.parametrize("sent", [b"", b"POST /plan HTTP/1.1\r\nhost: te"])
def test_a_client_that_never_finishes_its_headers_is_dropped(impatient, sent):
    with impatient.connect(sent) as connection:
        assert is_closed(connection)


def test_a_client_that_stalls_in_its_body_gets_a_408_and_is_dropped(impatient):
    with impatient.connect(request_head("/plan", 100) + b"{") as connection:
        assert read_reply(connection)[0] == 408
        assert is_closed(connection)


def test_a_trickle_is_dropped_like_a_stall(impatient):
    with impatient.connect(request_head("/plan", MIB)) as connection, pytest.raises(ConnectionError):
        wait_until(lambda: not connection.send(b" "))


def test_a_client_that_never_takes_its_reply_is_dropped(impatient):
    body = alternating(0, name="k" * 20 * MIB)
    with socket.socket() as connection:
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        connection.connect(impatient.address)
        connection.sendall(request_head("/convert", len(body)) + body)
        wait_until(lambda: "route=/convert status=200" in impatient.log)
        with pytest.raises((ConnectionError, http.client.IncompleteRead)):
            read_reply(connection)


@pytest.mark.parametrize(
    ("item", "count", "message"),
    [
        (b"1", 4_000_000, "Input should be an object"),
        (b'{"round":"up"}', 2_000_000, "unknown key"),
        (b"{}", MAX_OPS + 1, "4,000,000 ops"),
        (b"{}", MAX_JSON_OBJECTS, "6,000,000 JSON objects"),
    ],
)
def test_millions_of_bad_or_surplus_ops_are_refused_within_a_workers_memory(patient, item, count, message):
    body = alternating(0).replace(b'{"rounding_f32": "up"}', b",".join([item] * count))
    assert message in problem(patient.post("/plan", body), 422)["msg"]


def test_braces_in_strings_are_not_objects(patient):
    name = '"{' * (MAX_JSON_OBJECTS + 1)
    assert patient.post("/plan", alternating(1, name)).json()["functions"][0]["name"] == name
