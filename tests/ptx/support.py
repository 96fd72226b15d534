"""Small PTX files for the tests, and ways to look at what the reader made of them."""

import shutil
import subprocess
from pathlib import Path

import pytest

from formats.ptx import Source
from schemas.errors import InputError

EXAMPLES = sorted((Path(__file__).parents[2] / "examples").glob("*.ptx"))
HEAD = ".version 8.0\n.target sm_80\n.address_size 64\n"
REGISTERS = ".reg .pred %p<4>; .reg .b16 %h<4>; .reg .b32 %r<64>; .reg .f32 %f<400>; .reg .b64 %d<8>;"
FIRST_LINE = 6  # of a body that `kernel` wraps

needs_ptxas = pytest.mark.skipif(not shutil.which("ptxas"), reason="NVIDIA's ptxas is not installed")


def kernel(body, before=""):
    return f"{HEAD}{before}.visible .entry k(.param .u64 data)\n{{ {REGISTERS}\n{body}\n}}\n"


def functions_of(text):
    return {function["name"]: function for function in Source(text).module["functions"]}


def blocks_of(body, before=""):
    return functions_of(kernel(body, before))["k"]["blocks"]


def graph_of(body, before=""):
    """Each block's successors, or how it ends."""
    return {
        block["id"]: block.get("successors") or ("exit" if block.get("exit") else "return")
        for block in blocks_of(body, before)
    }


def without_notes(ops):
    return [{key: value for key, value in op.items() if key != "note"} for op in ops]


def error_of(text):
    with pytest.raises(InputError) as caught:
        Source(text)
    return str(caught.value)


def assemble(text, folder):
    (folder / "k.ptx").write_bytes(text.encode())
    done = subprocess.run(
        ["ptxas", "-arch=sm_80", "-O0", "k.ptx"], cwd=folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr + text
