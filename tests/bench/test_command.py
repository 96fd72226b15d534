"""Runs the benchmark on tiny inputs. Its counts are checked, and never its timings."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the benchmark reads /proc")

# ZLUDA's requirements take 5 writes. The NaN test needs no mode, which leaves 3, and reordering leaves 1.
PTX = """
.version 8.0
.target sm_80
.entry k(.param .u64 data) {
    .reg .f32 %f<9>; .reg .b64 %rd; .reg .pred %p;
    ld.param.u64 %rd, [data];
    ld.global.f32 %f0, [%rd];
    mul.rn.ftz.f32 %f1, %f0, %f0;
    setp.nan.f32 %p, %f0, %f0;
    mul.rz.ftz.f32 %f2, %f0, %f0;
    mul.rn.ftz.f32 %f3, %f0, %f1;
    mul.rz.ftz.f32 %f4, %f0, %f2;
    @%p st.global.v4.f32 [%rd], {%f1, %f2, %f3, %f4};
    ret;
}
"""


def bench(*arguments):
    command = [sys.executable, "-m", "bench", "--quick", *map(str, arguments)]
    return subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)


def tables_of(done):
    """Each table's rows by its title, without the heading row."""
    assert done.returncode == 0, done.stderr
    tables = {}
    for title, text in re.findall(r"^### (.*)\n([^#]*)", done.stdout, re.MULTILINE):
        heading, *rows = (line[2:-2].split(" | ") for line in text.splitlines() if line.startswith("| "))
        assert {len(row) for row in rows} == {len(heading)}, title
        tables[title] = rows
    return tables


@pytest.fixture
def corpus(tmp_path):
    (tmp_path / "corpus/mine").mkdir(parents=True)
    (tmp_path / "corpus/mine/k.ptx").write_text(PTX)
    return tmp_path / "corpus"


def test_every_section_runs_on_generated_inputs():
    tables = tables_of(bench())
    assert {title: len(rows) for title, rows in tables.items() if title != "Batch scaling"} == {
        "PTX and LLVM IR to plan": 2,
        "Module JSON to plan": 3,
        "Small requests": 2,
        "Start-up": 6,
        "Ten times the input": 6,
        "Peak memory": 3,
        "Commands": 6,
        "Batch": 1 + 2 * len(tables["Batch scaling"]),
        "Plan quality": 3,
        "The three levers": 1,
        "Live registers": 1,
    }
    files = {row[0]: int(row[2]) for row in tables["Batch"]}
    assert files["`generated`, 10x"] == 10 * files["`generated`, 1x"]
    loads = {row[0]: row[1] for row in tables["Start-up"]}
    assert "pulp" in loads["`knotted-20.json`"] and "pulp" not in loads["`small.json`"]


def test_quality_stands_beside_zludas_counts(corpus, tmp_path):
    (counts := tmp_path / "zluda.csv").write_text("file,writes,prologues,executed\nmine/k.ptx,7,2,100\n")
    tables = tables_of(bench(corpus, "--zluda", counts, "--only", "quality,registers"))
    assert list(tables) == ["Plan quality", "The three levers", "Live registers"]
    assert tables["Plan quality"][0][:9] == ["`mine`", "1", "7", "0", "2", "1.00", "100", "yes", "100x"]
    assert tables["The three levers"][0][1:] == ["100", "5.00 (20.0x)", "3.00 (1.67x)", "1.00 (3.00x)"]
    assert tables["Live registers"][0][:2] == ["`mine`", "1"]


def test_a_module_of_ten_thousand_blocks_is_held_to_the_dense_limit(tmp_path):
    blocks = [{"id": str(n), "successors": [str(n + 1)] * (n < 9999)} for n in range(10_000)]
    module = {"functions": [{"name": "k", "kind": "kernel", "blocks": blocks}]}
    (tmp_path / "long.json").write_text(json.dumps(module))
    [row] = tables_of(bench(tmp_path, "--only", "throughput"))["Dense modules"]
    assert row[0] == f"`{tmp_path.name}/long.json`" and row[-3:-1] == ["yes", "50"]


def test_a_bad_input_fails_each_section_that_reads_it(corpus):
    (corpus / "mine/bad.ptx").write_text(PTX[:-3])
    done = bench(corpus, "--only", "quality,registers")
    assert done.returncode == 2
    assert re.findall(r"^bench: (\w+): .*bad\.ptx: ", done.stderr, re.MULTILINE) == ["quality", "registers"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["no-such-folder"], "no-such-folder: not a folder"),
        (["--only", "speed"], "no section 'speed'"),
        (["--zluda", "README.md"], "expected the columns"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    done = bench(*arguments)
    assert (done.returncode, done.stdout) == (2, "") and message in done.stderr
