"""Assembles the page: one HTML file with its styles, scripts, layout library and data inside."""

import base64
import hashlib
import html
import json
import re
from functools import cache
from importlib.resources import files
from string import Template

from schemas.module import Module
from schemas.plan import Plan
from service.viewer.payload import make_payload

# The scripts are ES modules, joined into one scope in this order, so top-level names must be unique.
_SCRIPTS = (
    "dom", "mode", "module", "route", "values", "trace", "selection", "loops", "fold", "rows", "scene",
    "layers", "layout", "wires", "widgets", "cards", "camera", "minimap", "graph", "legend", "explain",
    "panel", "keys", "toolbar", "workbench", "overview", "landing", "main",
)  # fmt: skip
_DAGRE = "dagre-3.1.5"
_STYLES = ("theme", "page", "graph", "workbench")
_MODULE_SYNTAX = re.compile(r"^import [^;]*;\n|^export ", re.MULTILINE)
_SOURCE_MAP = re.compile(r"^//# sourceMappingURL=.*", re.MULTILINE)

_EXAMPLES = {
    "intervals.ptx": "Interval arithmetic: directed rounding in a hot loop.",
    "divergence.json": "A write that no single thread needs, but a diverged wave does.",
    "shared-callee.json": "Two kernels that want different modes share a helper.",
}


def render_html(module: Module, plan: Plan, title: str) -> str:
    """The viewer for a module and the plan made for it with `explain`. It makes no request."""
    return _page(f"{title} · modeplan", {"module": make_payload(module, plan, title)}, connect="'none'")


@cache
def landing_page() -> str:
    """The viewer with no module yet. It posts the user's file, or an example, to `view` beside it."""
    examples = [
        {"name": name, "about": about, "text": _asset(f"examples/{name}")}
        for name, about in _EXAMPLES.items()
    ]
    return _page("modeplan", {"examples": examples}, connect="'self'")


def _page(title: str, data: object, connect: str) -> str:
    library, script, style = _library(), _script(), _style()
    policy = (
        f"default-src 'none'; script-src {_digest(library)} {_digest(script)}; style-src {_digest(style)}; "
        f"img-src data:; connect-src {connect}; base-uri 'none'; form-action 'none'"
    )
    return Template(_asset("static/page.html")).substitute(
        # A file name that is not UTF-8 reaches us with surrogates, which no page can hold.
        title=html.escape(title.encode(errors="replace").decode()),
        policy=policy,
        style=style,
        # With no "<" in it, nothing in the data can end its script element.
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
        library=library,
        script=script,
    )


def _asset(path: str) -> str:
    return files(__package__).joinpath(path).read_text(encoding="utf-8")


@cache
def _script() -> str:
    return "\n".join(_MODULE_SYNTAX.sub("", _asset(f"static/{name}.js")) for name in _SCRIPTS)


@cache
def _style() -> str:
    return "\n".join(_asset(f"static/{name}.css") for name in _STYLES)


@cache
def _library() -> str:
    """Every page is a copy of dagre, so every page carries its licence."""
    library = _SOURCE_MAP.sub("", _asset(f"vendor/{_DAGRE}.min.js"))
    return f"/* {_DAGRE}\n{_asset('vendor/dagre.LICENSE')}*/\n{library}"


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
