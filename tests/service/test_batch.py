import csv
import json
import os
import signal
import subprocess

import psutil
import pytest

from schemas.limits import MAX_BYTES
from service import samples
from service.batch import planner
from service.batch.run import run_batch
from service.errors import UsageError
from tests.service.support import (
    COMMAND,
    ENVIRONMENT,
    Trap,
    alternating,
    is_gone,
    kill_family,
    modeplan,
    wait_until,
)


@pytest.fixture
def corpus(tmp_path):
    (tmp_path / "in").mkdir()
    return tmp_path / "in"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def trap(tmp_path_factory):
    return Trap(tmp_path_factory.mktemp("trap"))


@pytest.fixture
def start(corpus, out, trap):
    """Starts the command in the background."""
    started = []

    def start(*flags):
        command = [*COMMAND, "batch", corpus, "--out", out, *flags]
        env = ENVIRONMENT | trap.env
        started.append(psutil.Popen(command, env=env, stderr=subprocess.PIPE, start_new_session=True))
        return started[-1]

    yield start
    for process in started:
        with process:
            kill_family(process)


def batch(paths, out, **options):
    return run_batch(paths if isinstance(paths, list) else [paths], out, options, jobs=1, scheduler=None)


def summary(out):
    with (out / "summary.csv").open(newline="", encoding="utf-8") as table:
        return {row["input"]: row for row in csv.DictReader(table)}


def plans(out):
    """Each plan's identity on disk, which changes whenever it is written again."""
    found = ((path.relative_to(out).as_posix(), path.stat()) for path in out.rglob("*.plan.json*"))
    return {name: (status.st_ino, status.st_mtime_ns) for name, status in found}


def writes_in(path):
    return [json.loads(line)["cost"]["writes"] for line in path.read_bytes().splitlines()]


def test_a_folder_of_good_and_bad_files(corpus, out):
    (corpus / "sub").mkdir()
    (corpus / "sub" / "k.json").write_bytes(alternating(3))
    (corpus / "sub" / "k.ptx").write_text(samples.PTX)
    (corpus / "sub" / "loop").symlink_to(corpus)
    (corpus / "notes.txt").write_text("not an input")
    (corpus / "cut.ptx").write_text(samples.PTX[:-20])
    (corpus / "dangling.json").symlink_to("nowhere")
    os.mkfifo(corpus / "pipe.json")
    with (corpus / "huge.json").open("wb") as sparse:
        sparse.truncate(MAX_BYTES + 1)
    result = modeplan("batch", corpus, "--out", out, "--target", "gfx9")
    assert result.returncode == 1 and b"modeplan: cut.ptx: line " in result.stderr
    assert result.stdout.decode().splitlines()[-2].split()[:3] == ["total", "6", "2"]
    assert set(plans(out)) == {"sub/k.json.plan.json", "sub/k.ptx.plan.json"}
    single = modeplan("plan", corpus / "sub" / "k.ptx", "--target", "gfx9").stdout
    assert (out / "sub" / "k.ptx.plan.json").read_bytes() == single
    rows = summary(out)
    good = [
        rows["sub/k.json"][key]
        for key in ("status", "blocks", "ops", "writes", "executed", "optimal", "error")
    ]
    assert good == ["ok", "1", "4", "3", "3.0", "true", ""]
    for name in ("cut.ptx", "dangling.json", "pipe.json", "huge.json"):
        assert (rows[name]["status"], rows[name]["writes"]) == ("invalid", "") and rows[name]["error"]


def test_equal_names_do_not_collide_and_repeats_count_once(corpus, out):
    for writes, folder in enumerate("ab"):
        (corpus / folder).mkdir()
        (corpus / folder / "k.json").write_bytes(alternating(writes))
    assert batch([corpus / "a", corpus / "a" / ".." / "b" / "k.json", corpus / "a" / "k.json"], out) == 0
    assert list(summary(out)) == ["a/k.json", "b/k.json"]
    assert [writes_in(out / folder / "k.json.plan.json") for folder in "ab"] == [[0], [1]]


def test_no_output_leaves_the_folder_or_replaces_the_summary(corpus, out, tmp_path):
    (tmp_path / "outside").mkdir()
    out.mkdir()
    (out / "linked").symlink_to(tmp_path / "outside")
    (out / "k.json.plan.json").symlink_to(tmp_path / "outside" / "victim")
    for folder in ("linked", "summary.csv", "."):
        (corpus / folder).mkdir(exist_ok=True)
        (corpus / folder / "k.json").write_bytes(alternating(1))
    assert batch(corpus, out) == 1
    assert [row["status"] for row in summary(out).values()] == ["ok", "failed", "failed"]
    assert not os.listdir(tmp_path / "outside")


def test_names_and_errors_stay_text_in_a_spreadsheet(corpus, out):
    for name in ("=1+1.json", "@sum.json", 'a,"b"\n.json', os.fsdecode(b"caf\xe9.json")):
        (corpus / name).write_bytes(alternating(1))
    (corpus / "bad.json").write_text('{"functions": [], "=cmd()": 1}')
    batch(corpus, out)
    rows = summary(out)
    assert set(rows) == {"'=1+1.json", "'@sum.json", 'a,"b"\n.json', "caf\\udce9.json", "bad.json"}
    assert rows["bad.json"]["error"] == "'=cmd(): unknown key"


def test_its_own_outputs_are_never_inputs(corpus):
    (corpus / "k.json").write_bytes(alternating(1))
    (corpus / "m.jsonl").write_bytes(alternating(1))
    assert batch(corpus, corpus) == batch(corpus, corpus) == batch(list(corpus.glob("*.json*")), corpus) == 0
    assert list(summary(corpus)) == ["k.json", "m.jsonl"]


def test_no_inputs_is_an_error(corpus, out):
    with pytest.raises(UsageError, match=r"no \.json"):
        batch(corpus, out)
    with pytest.raises(FileNotFoundError):
        batch(corpus / "absent", out)
    assert not out.exists()


def test_a_second_run_does_only_what_is_missing_or_changed(corpus, out, monkeypatch):
    for name in ("a.json", "b.json", "c.json", "d.json", "e.jsonl"):
        (corpus / name).write_bytes(alternating(1))

    def redone(**options):
        before = plans(out)
        assert batch(corpus, out, **options) == 0
        return "".join(
            sorted(name[0] for name, identity in plans(out).items() if before.get(name) != identity)
        )

    assert redone() == "abcde"
    first_summary = summary(out)
    (corpus / "a.json").touch()
    with (out / ".modeplan" / "journal").open("a") as journal:
        journal.write('{"row": {"inp')
    assert (redone(), summary(out)) == ("", first_summary)

    same_size_and_time = (corpus / "a.json").stat().st_mtime_ns
    (corpus / "a.json").write_bytes(alternating(1, name="j"))
    os.utime(corpus / "a.json", ns=(same_size_and_time, same_size_and_time))
    (out / "b.json.plan.json").unlink()
    (out / "c.json.plan.json").write_text("{")
    assert redone() == "abc"
    assert redone(objective="size") == "abcde"
    monkeypatch.setattr(planner, "build", lambda: "another version")
    assert redone(objective="size") == "abcde"


def test_the_plan_of_an_input_that_went_bad_loses_its_name(corpus, out):
    for content, expected in ((alternating(1), ""), (b"{", ".stale"), (alternating(2), "")):
        (corpus / "k.json").write_bytes(content)
        batch(corpus, out)
        assert list(plans(out)) == ["k.json.plan.json" + expected]


def test_json_lines_are_answered_line_for_line(corpus, out, monkeypatch):
    monkeypatch.setattr("service.batch.lines.MAX_BYTES", 1000)
    lines = [
        b"\xef\xbb\xbf" + alternating(1),
        b" ",
        b"{",
        b"\xff",
        alternating(1, padding=5000),
        alternating(2),
    ]
    (corpus / "m.jsonl").write_bytes(b"\r\n".join(lines))
    (corpus / "empty.jsonl").touch()
    assert batch(corpus, out) == 1
    first, blank, *bad, last = (out / "m.jsonl.plan.jsonl").read_bytes().splitlines()
    assert [json.loads(line)["cost"]["writes"] for line in (first, last)] == [1, 2] and blank == b""
    problems = [json.loads(line)["detail"][0] for line in bad]
    assert [(p["type"], p["loc"]) for p in problems] == [("invalid_input", ["line", n]) for n in (3, 4, 5)]
    row = summary(out)["m.jsonl"]
    assert (row["status"], row["modules"], row["writes"]) == ("invalid", "2", "3")
    assert row["error"] == "line 3: Invalid JSON: EOF while parsing an object at column 1"
    assert (out / "empty.jsonl.plan.jsonl").read_bytes() == b""
    before = plans(out)
    assert (batch(corpus, out), plans(out)) == (1, before)


def test_a_killed_worker_costs_only_its_file_and_the_largest_goes_first(corpus, out, start, trap):
    for index in range(5):
        (corpus / f"{index}.json").write_bytes(alternating(index))
    (corpus / "large.json").write_bytes(alternating(10, "hangs"))
    process = start("--jobs", "1")
    worker = trap.await_victim()
    assert not plans(out)
    worker.kill()
    assert process.wait() == 1
    assert {name: row["error"] for name, row in summary(out).items() if row["status"] != "ok"} == {
        "large.json": "the worker process died during this job (signal 9)"
    }


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_resumes(corpus, out, start, trap, number):
    for index in range(10):
        (corpus / f"{index}.json").write_bytes(alternating(index, "hangs" if index == 6 else "k"))
    process = start("--jobs", "1")
    worker = trap.await_victim()
    assert b"another batch" in modeplan("batch", corpus, "--out", out).stderr
    os.killpg(process.pid, number)
    messages = process.communicate()[1]
    wait_until(lambda: is_gone(worker))
    if number != signal.SIGKILL:
        assert process.returncode == 130 and b"pending" in messages and b"Traceback" not in messages
        assert {row["status"] for row in summary(out).values()} == {"ok", "pending"}
    before = plans(out)
    assert len(before) == 3 and batch(corpus, out) == 0
    assert plans(out).items() > before.items()
    assert all(writes_in(out / f"{index}.json.plan.json") == [index] for index in range(10))


@pytest.mark.parametrize("damaged", [False, True])
def test_json_lines_resume_in_mid_file(corpus, out, start, trap, monkeypatch, damaged):
    expected = list(range(10))
    lines = [alternating(writes, "hangs" if writes == 6 else "k") for writes in expected]
    (corpus / "m.jsonl").write_bytes(b"\n".join(lines))
    process = start("--jobs", "1")
    trap.await_victim()
    process.send_signal(signal.SIGINT)
    process.wait()
    (draft,) = out.glob(".modeplan/*.part")
    done = len(writes_in(draft))
    assert 0 < done <= 6 and not plans(out)
    with draft.open("r+b" if damaged else "ab") as stream:
        stream.write(b'{"torn')

    jobs = []
    monkeypatch.setattr(
        planner, "Job", lambda *fields, real=planner.Job: jobs.append(fields) or real(*fields)
    )
    assert batch(corpus, out) == 0
    assert len(jobs) == (10 if damaged else 10 - done)
    assert writes_in(out / "m.jsonl.plan.jsonl") == expected
    assert summary(out)["m.jsonl"]["writes"] == str(sum(expected))
