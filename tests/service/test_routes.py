import gzip
import json
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from service import samples
from service.options import NAMES
from tests.service.support import JSON, LLVM, PTX, ROOT, Server, alternating, modeplan, problem

DIVERGENT = json.loads((ROOT / "examples" / "divergent.json").read_text())
GZIP = JSON | {"content-encoding": "gzip"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    (folder / "schemas.py").write_text("raise SystemExit('imported from the working directory')")
    with Server(folder, "--workers", 2) as server:
        yield server


def test_it_listens_on_loopback_and_is_healthy(server):
    assert server.address[0] == "127.0.0.1"
    assert server.get("/healthz").json()["status"] == "ok"
    assert server.client.head("/healthz").status_code == 200
    assert server.get("/").text.lower().startswith("<!doctype html")


@pytest.mark.parametrize(
    ("command", "media_type"),
    [
        ("plan", "application/json"),
        ("convert", "application/json"),
        ("apply", "text/x-ptx"),
        ("view", "text/html"),
    ],
)
def test_a_route_gives_the_bytes_of_its_command(server, tmp_path, command, media_type):
    (tmp_path / "k.ptx").write_text(samples.PTX)
    printed = modeplan(
        command, tmp_path / "k.ptx", "--target", "gfx9", "--initial", "rounding_f32=zero"
    ).stdout
    query = "target=gfx9&initial.rounding_f32=zero" + "&title=k.ptx" * (command == "view")
    reply = server.post(f"/{command}?{query}", samples.PTX, PTX)
    assert (reply.status_code, reply.content) == (200, printed)
    assert reply.headers["content-type"].startswith(media_type)


def test_view_gives_graphviz_on_request(server):
    assert server.post("/view?output=dot", json.dumps(DIVERGENT)).text.startswith("digraph")


def test_a_wrong_plan_is_a_verdict_with_a_path(server):
    plan = server.post("/plan?uniform=true", json.dumps(DIVERGENT)).json()
    request = json.dumps({"module": DIVERGENT, "plan": plan})
    assert server.post("/check?uniform=true", request).json()["valid"]
    reply = server.post("/check", request)
    assert (reply.status_code, reply.json()["valid"]) == (200, False)
    assert reply.json()["violations"][0]["path"][-1] == {"function": "clamp", "block": "inside", "wave": True}


@pytest.mark.parametrize(
    ("key", "text", "headers"), [("ptx", samples.PTX, PTX), ("llvm", samples.LLVM, LLVM)], ids=["ptx", "llvm"]
)
def test_check_takes_source_text(server, key, text, headers):
    if key == "llvm":
        pytest.importorskip("llvmlite")
    plan = server.post("/plan", text, headers).json()
    assert server.post("/check", json.dumps({key: text, "plan": plan})).json()["valid"]
    plan["functions"][0]["writes"] = []
    assert not server.post("/check", json.dumps({key: text, "plan": plan})).json()["valid"]
    cut = json.dumps({key: text[:-20], "plan": plan})
    assert problem(server.post("/check", cut), 422)["loc"][:3] == ["body", key, "line"]


DANGLING = {"functions": [{"name": "k", "kind": "kernel", "blocks": [{"id": "a", "successors": ["b"]}]}]}
DANGLING_AT = ["functions", 0, "blocks", 0, "successors", 0]
NO_PLAN = {"functions": []}


@pytest.mark.parametrize(
    ("route", "body", "loc"),
    [
        ("/plan", b"", ["body", "line", 1]),
        ("/plan", b'{"functions":\n[', ["body", "line", 2]),
        ("/plan", b'{"functions": ' + b"[" * 100_000, ["body", "line", 1]),
        ("/plan", b'{"functions": [], "options": {"time_limit": NaN}}', ["body", "options", "time_limit"]),
        ("/plan", b'{"functions": [], "option": {}}', ["body", "option"]),
        ("/plan", b'\n"\xff"', ["body", "line", 2]),
        ("/plan", DANGLING, ["body", *DANGLING_AT]),
        ("/convert", DANGLING, ["body", *DANGLING_AT]),
        ("/check", {"module": DANGLING, "plan": NO_PLAN}, ["body", "module", *DANGLING_AT]),
        ("/check", {"module": DIVERGENT}, ["body", "plan"]),
        ("/check", {"plan": NO_PLAN}, ["body", "module"]),
        ("/check", {"module": DIVERGENT, "ptx": "", "plan": NO_PLAN}, ["body", "module"]),
        ("/plan?objectiv=size", DIVERGENT, ["query", "objectiv"]),
        ("/plan?title=x", DIVERGENT, ["query", "title"]),
        ("/plan?time_limit=601", DIVERGENT, ["query", "time_limit"]),
        ("/plan?uniform=true&uniform=false", DIVERGENT, ["query", "uniform"]),
        ("/plan?initial.rounding_f32=flush", DIVERGENT, ["query", "initial.rounding_f32"]),
        ("/view?output=png", DIVERGENT, ["query", "output"]),
        ("/view?output=dot&output=html", DIVERGENT, ["query", "output"]),
    ],
    ids=range(19),
)
def test_bad_input_is_a_422_that_says_where(server, route, body, loc):
    reply = server.post(route, body if isinstance(body, bytes) else json.dumps(body))
    assert problem(reply, 422)["loc"] == loc


def test_a_huge_name_is_not_echoed_whole(server):
    reply = server.post("/plan", json.dumps({"functions": [], "x" * 10**6: 1}))
    assert reply.status_code == 422 and len(reply.content) < 5000


def test_content_types(server):
    for headers in ({}, {"content-type": "Application/JSON; charset=UTF-8"}):
        assert server.post("/plan", alternating(2), headers).json()["cost"]["writes"] == 2
    for route, headers in (("/plan", {"content-type": "text/plain"}), ("/apply", JSON), ("/check", PTX)):
        assert problem(server.post(route, b"{}", headers), 415)["loc"] == ["header", "content-type"]
    problem(server.post("/plan", b"{}", {"content-encoding": "br"}), 415)


def test_unknown_routes_and_methods_have_the_same_error_body(server):
    problem(server.get("/absent"), 404)
    problem(server.get("/plan"), 405)
    assert server.get("/plan").headers["allow"] == "POST"


def test_gzip_and_chunked_bodies(server):
    body = alternating(20_000, padding=2**20)
    expected = server.post("/plan", body).content
    packed = gzip.compress(body)
    two_members = gzip.compress(body[:1000]) + gzip.compress(body[1000:])
    assert json.loads(expected)["cost"]["writes"] == 20_000
    assert server.post("/plan", iter([body[:7], body[7:]])).content == expected
    for sent in (packed, two_members, (packed[i : i + 7] for i in range(0, len(packed), 7))):
        assert server.post("/plan", sent, GZIP).content == expected
    for damaged in (body, packed[:-4], packed + b"more", packed[:-8] + bytes(8)):
        assert "gzip" in problem(server.post("/plan", damaged, GZIP), 422)["msg"]


def test_concurrent_clients_each_get_their_own_answer(server):
    def ask(seed):
        rng = random.Random(seed)
        writes, name = rng.randrange(20), f"k{seed}"
        body = alternating(writes, name, padding=rng.choice([0, 0, 400_000]))
        if seed % 3 == 0:
            reply = server.post(
                "/plan", body.replace(b"kind", name.encode()).replace(b'"name"', b'"kind": "kernel", "name"')
            )
            return problem(reply, 422)["loc"][-1] == name
        plan = server.post("/plan", body).json()
        return (plan["functions"][0]["name"], plan["cost"]["writes"]) == (name, writes)

    with ThreadPoolExecutor(16) as clients:
        assert all(clients.map(ask, range(200)))
    server.await_metric("requests_in_flight", 0)
    assert server.metric("buffered_bytes") == server.metric("worker_restarts_total") == 0


def test_logs_and_metrics_hold_nothing_that_a_client_wrote(server):
    before = server.metric("plans_total")
    server.client.request("PURGE", "/marker%0Aforged?marker=1", headers={"x-forwarded-for": "marker"})
    server.post("/plan", alternating(1, name="marker"))
    assert server.metric("plans_total") == before + 1
    metrics = server.get("/metrics").text
    assert 'modeplan_requests_total{route="other",status="404"}' in metrics
    assert "client=127.0.0.1 method=other route=other status=404" in server.log
    assert "method=POST route=/plan status=200" in server.log
    assert "marker" not in metrics + server.log


def test_openapi_is_whole_and_its_examples_work(server):
    pytest.importorskip("llvmlite")
    document = server.get("/openapi.json").json()
    assert set(document["paths"]) == {
        "/",
        "/plan",
        "/convert",
        "/check",
        "/apply",
        "/view",
        "/healthz",
        "/metrics",
    }
    for reference in json.dumps(document).split('"$ref": "#/components/schemas/')[1:]:
        assert reference.partition('"')[0] in document["components"]["schemas"]
    posts = {route: methods["post"] for route, methods in document["paths"].items() if "post" in methods}
    for route, operation in posts.items():
        assert {parameter["name"] for parameter in operation["parameters"]} >= NAMES
        for media_type, content in operation["requestBody"]["content"].items():
            body = (
                content["example"] if isinstance(content["example"], str) else json.dumps(content["example"])
            )
            reply = server.post(route, body, {"content-type": media_type})
            assert reply.status_code == 200, reply.text
            promised = operation["responses"]["200"]["content"][
                reply.headers["content-type"].partition(";")[0]
            ]
            if media_type == "application/json" and "example" in promised:
                assert reply.json() == promised["example"]
