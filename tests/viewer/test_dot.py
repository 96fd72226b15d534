import json
import shutil
import subprocess

import pytest

from service.viewer import render_dot
from tests.viewer.modules import block, explained, hoisted, hostile, kernel, module, op

pytestmark = pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz: apt-get install graphviz")


def drawn(module):
    """The texts of each node and the edges between them, as Graphviz draws them."""
    source = render_dot(*explained(module)).encode()
    result = subprocess.run(["dot", "-Tjson"], input=source, capture_output=True, check=True)
    assert result.stderr == b""
    graph = json.loads(result.stdout)
    texts = [
        [step["text"].strip() for step in each["_ldraw_"] if "text" in step] for each in graph["objects"]
    ]
    return texts, {(texts[edge["tail"]][0], texts[edge["head"]][0]) for edge in graph.get("edges", [])}


def test_a_prologue_lies_on_its_edge():
    texts, edges = drawn(hoisted())
    assert edges == {
        ("entry", "prologue"),
        ("prologue", "loop"),
        ("loop", "loop"),
        ("loop", "done"),
        ("entry", "done"),
    }
    assert ["prologue", "write rounding_f32=up rounding_f16f64=nearest, executed 0.5"] in texts


@pytest.mark.parametrize("text", ['</b>"]; x -> y; [label=<', "\\N &amp; é"])
def test_names_stay_text(text):
    texts, edges = drawn(hostile(text))
    assert edges == {(text, "prologue"), ("prologue", text), (text, f"{text}.")}
    assert any(f"{text} [up]" in lines for lines in texts)


def test_a_long_block_keeps_every_write():
    (_, lines), _ = drawn(module(kernel(block("entry", ([op("up")] * 30 + [op("down")] * 30) * 2))))
    assert sum(line.startswith("write") for line in lines) == 3
    assert lines.count("and 29 more") == 4
