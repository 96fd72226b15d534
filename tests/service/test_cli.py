import json
import os
import subprocess
import sys

import pytest

import solver
from schemas.limits import MAX_BYTES
from service import cli, samples
from service.options import NAMES
from tests.service.support import COMMAND, ENVIRONMENT, ROOT, alternating, modeplan

DIVERGENT = ROOT / "examples" / "divergent.json"


@pytest.fixture
def run(capfd, tmp_path, monkeypatch):
    """Runs the command in this process, in an empty folder. Returns its status, output and messages."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cli.gc, "disable", lambda: None)

    def run(*arguments):
        return cli.main(list(map(str, arguments))), *capfd.readouterr()

    return run


@pytest.mark.parametrize(("name", "writes"), [("loop", 1), ("divergent", 2), ("calls", 2), ("intervals", 1)])
def test_examples_get_optimal_plans_that_check_accepts(run, tmp_path, name, writes):
    example = ROOT / "examples" / f"{name}.json"
    assert run("plan", example, "-o", "plan.json") == (0, "", "")
    plan = json.loads((tmp_path / "plan.json").read_text())
    assert (plan["cost"]["writes"], plan["optimal"]) == (writes, True)
    status, output, messages = run("check", example, "plan.json")
    assert (status, json.loads(output)["valid"], messages) == (0, True, "")


def test_a_plan_for_uniform_branches_is_wrong_in_a_wave_and_gets_a_path(run):
    run("plan", DIVERGENT, "--uniform", "-o", "plan.json")
    status, output, messages = run("check", DIVERGENT, "plan.json")
    assert (status, json.loads(output)["valid"]) == (1, False)
    assert "wrong plan: function clamp, block inside" in messages
    assert "clamp: inside  (only a diverged wave takes this step)" in messages
    assert run("check", DIVERGENT, "plan.json", "--uniform")[0] == 0


@pytest.mark.parametrize(
    ("name", "text"), [("k.ptx", samples.PTX), ("k.ll", samples.LLVM)], ids=["ptx", "llvm"]
)
def test_every_command_takes_source_text(run, tmp_path, name, text):
    if name == "k.ll":
        pytest.importorskip("llvmlite")
    (tmp_path / name).write_text(text)
    run("convert", name, "--target", "gfx9", "-o", "module.json")
    run("plan", name, "--target", "gfx9", "-o", "plan.json")
    assert run("plan", "module.json") == (0, (tmp_path / "plan.json").read_text(), "")
    assert run("check", name, "plan.json", "--target", "gfx9")[0] == 0
    status, applied, _ = run("apply", name)
    assert status == 0 and len(applied) > len(text)
    assert run("view", name, "-o", "page.html")[0] == run("view", name, "-o", "graph.dot")[0] == 0
    assert (tmp_path / "page.html").read_text().lower().startswith("<!doctype html")
    assert (tmp_path / "graph.dot").read_text().startswith("digraph")


def test_flags_cover_every_option_and_lie_over_the_modules_own(run, tmp_path):
    own = {"objective": "size", "uniform": True, "initial": {"denormal_f32": "flush", "rounding_f32": "up"}}
    (tmp_path / "m.json").write_text(json.dumps({**samples.MODULE, "options": own}))
    flags = (
        "--target gfx9 --no-uniform --explain --reorder-window 4 --time-limit 2.5 --initial rounding_f32=zero"
    )
    options = json.loads(run("convert", "m.json", *flags.split())[1])["options"]
    assert options == {
        "objective": "size",
        "target": "gfx9",
        "uniform": False,
        "explain": True,
        "reorder_window": 4,
        "time_limit": 2.5,
        "initial": {"denormal_f32": "flush", "rounding_f32": "zero"},
    }
    assert set(options) == {name.partition(".")[0] for name in NAMES}
    assert json.loads(run("convert", "m.json", "--objective", "speed")[1])["options"]["objective"] == "speed"


@pytest.mark.parametrize(
    "flags",
    ["--objective fast", "--time-limit nan", "--time-limit 601", "--reorder-window -1", "--initial round=up"],
)
def test_a_bad_flag_is_named(run, flags):
    status, output, messages = run("plan", DIVERGENT, *flags.split())
    assert (status, output) == (2, "")
    assert messages.startswith(f"modeplan: {flags.split()[0]}")


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("m.json", b"", "m.json: line 1: Invalid JSON"),
        (
            "m.json",
            b'{"functions": [\n{"name"',
            "m.json: line 2: Invalid JSON: EOF while parsing an object at column 7",
        ),
        ("m.json", b"[" * 100_000, "m.json: line 1: Invalid JSON: recursion limit"),
        (
            "m.json",
            alternating(1).replace(b"rounding_f32", b"round", 1),
            "blocks[0].ops[0].round: unknown key",
        ),
        (
            "m.json",
            alternating(1).replace(b'"ops"', b'"successors": ["x"], "ops"'),
            "blocks[0].successors[0]",
        ),
        ("m.json", b'{"functions": [], "\\u001b[2J": 1}', "\\x1b[2J: unknown key"),
        ("m.ptx", b"\xef\xbb\xbf\n\n// caf\xe9\n", "m.ptx: line 3: not UTF-8 text (byte 0xe9)"),
        ("m.ptx", samples.PTX.encode("utf-16"), "m.ptx: line 1: not UTF-8"),
        ("m.ptx", samples.PTX[:-20].encode(), "m.ptx: line "),
        ("m.txt", alternating(1), "--format"),
        ("m.jsonl", alternating(1), "modeplan batch"),
    ],
    ids=range(11),
)
def test_bad_input_gets_one_line_and_leaves_the_old_output(run, tmp_path, name, content, expected):
    (tmp_path / name).write_bytes(content)
    (tmp_path / "out").write_text("earlier")
    status, output, messages = run("plan", name, "-o", "out")
    assert (status, output, messages.count("\n")) == (2, "", 1)
    assert expected in messages
    assert (tmp_path / "out").read_text() == "earlier"
    assert sorted(os.listdir(tmp_path)) == [name, "out"]


@pytest.mark.parametrize("name", ["k", "a:b", "a\\u003ab"])
def test_a_repeated_key_is_not_dropped_unseen(run, tmp_path, name):
    module = alternating(1, name="NAME").decode().replace("NAME", name)
    (tmp_path / "m.json").write_text(module)
    assert run("plan", "m.json")[0] == 0
    (tmp_path / "m.json").write_text(module.replace('"down"', '"down", "rounding_f32": "up"'))
    place = "functions[0].blocks[0].ops[1].rounding_f32"
    assert run("plan", "m.json") == (2, "", f"modeplan: m.json: {place}: given more than once\n")


def test_check_says_which_of_its_files_is_bad(run, tmp_path):
    (tmp_path / "bad.json").write_text('{"functions": 1}')
    (tmp_path / "plan.json").write_text(json.dumps(samples.PLAN))
    for files in (("bad.json", "plan.json"), (DIVERGENT, "bad.json")):
        status, _, messages = run("check", *files)
        assert status == 2 and messages.startswith("modeplan: bad.json: functions: ")


def test_missing_and_oversized_files_and_unwritable_outputs(run, tmp_path):
    assert run("plan", "absent.json") == (2, "", "modeplan: absent.json: No such file or directory\n")
    assert run("plan", DIVERGENT, "-o", "no/plan") == (
        2,
        "",
        "modeplan: no/plan: No such file or directory\n",
    )
    with (tmp_path / "huge.ptx").open("wb") as sparse:
        sparse.truncate(MAX_BYTES + 1)
    assert run("plan", "huge.ptx") == (2, "", "modeplan: huge.ptx: larger than the limit of 128 MiB\n")


def test_a_bom_and_windows_line_ends_change_nothing(run, tmp_path):
    for name, text in (("m.json", DIVERGENT.read_text()), ("m.PTX", samples.PTX)):
        (tmp_path / name).write_text(text)
        clean = run("convert", name)
        (tmp_path / name).write_text(text, encoding="utf-8-sig", newline="\r\n")
        assert run("convert", name) == clean and clean[0] == 0


def test_an_output_never_replaces_its_input(run, tmp_path):
    (tmp_path / "k.ptx").write_text(samples.PTX)
    (tmp_path / "alias").symlink_to("k.ptx")
    for command in ("plan", "convert", "view"):
        assert run(command, "k.ptx", "-o", "alias")[0] == 2
    assert (tmp_path / "k.ptx").read_text() == samples.PTX


def test_an_output_keeps_its_link_and_permissions(run, tmp_path):
    (tmp_path / "real").touch(mode=0o600)
    (tmp_path / "link").symlink_to("real")
    run("plan", DIVERGENT, "-o", "link")
    assert (tmp_path / "link").is_symlink() and (tmp_path / "real").stat().st_mode & 0o777 == 0o600
    assert (tmp_path / "real").read_text() == run("plan", DIVERGENT)[1]


def test_a_plan_that_fails_the_verifier_is_an_internal_error_and_is_not_printed(run, monkeypatch):
    def fail(module):
        raise solver.WrongPlanError({"function": "clamp", "msg": "wrong mode"})

    monkeypatch.setattr(solver, "plan", fail)
    status, output, messages = run("plan", DIVERGENT)
    assert (status, output) == (3, "") and "internal error" in messages


@pytest.mark.parametrize(
    ("package", "extra", "arguments"),
    [("llvmlite", "llvm", "plan k.ll"), ("dask", "dask", "batch k.ll --out o --scheduler tcp://127.0.0.1:1")],
)
def test_a_missing_extra_is_answered_with_its_install_command(tmp_path, package, extra, arguments):
    (tmp_path / "k.ll").write_text(samples.LLVM)
    script = f"import sys; sys.modules[{package!r}] = None; import service.__main__"
    command = [sys.executable, "-c", script, *arguments.split()]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, env=ENVIRONMENT)
    assert result.returncode == 2 and f'pip install ".[{extra}]"' in result.stderr


def test_a_small_plan_from_standard_input_imports_no_heavy_library():
    result = modeplan("plan", "-", stdin=alternating(3), env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert json.loads(result.stdout)["cost"]["writes"] == 3
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.decode().splitlines()}
    assert "pydantic" in imported
    assert not imported & {"fastapi", "numpy", "networkx", "pulp", "llvmlite", "dask", "tqdm", "formats.ptx"}


def test_a_reader_that_leaves_early_causes_no_traceback():
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*COMMAND, "plan", "-"], env=ENVIRONMENT, **pipes) as process:
        process.stdout.close()
        process.stdin.write(alternating(3))
        process.stdin.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)
