"""Packs a listing for the page; `static/module.js` unpacks it.

The overview's figures are plain JSON. Each function's body is JSON too, but deflated on its own, so that
the page inflates only the functions that it shows.
"""

import base64
import zlib
from collections.abc import Mapping

from pydantic_core import to_json

from schemas.explanation import Cause, Demand, Step
from schemas.module import Module
from schemas.plan import Plan
from service.viewer.culprits import rank_culprits
from service.viewer.flow import Flow, effect_of, find_flows, setting
from service.viewer.listing import Function, Listing, Site

Json = Mapping[str, object]


def make_payload(module: Module, plan: Plan, title: str) -> Json:
    listing = Listing(module, plan)
    flows = [find_flows(listing.functions, planned) for planned in (False, True)]
    return {
        "title": title,
        "cost": plan["cost"],
        "optimal": plan["optimal"],
        "options": module.get("options") or {},
        "culprits": rank_culprits(listing),
        "functions": [_function(listing, *each) for each in zip(listing.functions, *flows, strict=True)],
    }


def _function(listing: Listing, function: Function, before: Flow, after: Flow) -> Json:
    code = function.code
    body = to_json(_body(listing, function, before, after))
    return {
        "name": code.name,
        "kind": code.source["kind"] if function.blocks else "declaration",
        "size": len(function.blocks),
        "writes": sum(site.writes for site in function.sites),
        "executed": sum(site.executed for site in function.sites),
        "field": function.busiest_field(),
        "initial": function.initial,
        "convention": setting(code.convention),
        "exported": code.exported,
        "callees": sorted({listing.numbers[callee.name] for _, callee in code.calls}),
        "entry": {"before": before.entry, "after": after.entry},
        "effect": {"before": before.effect, "after": after.effect},
        "packed": base64.b64encode(zlib.compress(body, level=1)).decode(),
    }


def _body(listing: Listing, function: Function, before: Flow, after: Flow) -> Json:
    blocks = function.blocks
    return {
        "blocks": [
            (
                block.id,
                [(setting(op.needs), op.note, op.callee, op.clobber) for op in block.ops],
                block.order,
                [*block.successors.items()],
                block.profile["runs"],
                block.profile["divergent"],
                block.explanation,
                before.nodes[number],
                after.nodes[number],
            )
            for number, block in enumerate(blocks)
        ],
        "returns": function.code.shape.returns,
        "waveLinks": [
            (source, target, prologue and prologue.number)
            for source, target, prologue in function.links()
            if source >= len(blocks) or target not in blocks[source].successors
        ],
        "sites": [_site(site, listing) for site in function.sites],
    }


def _site(site: Site, listing: Listing) -> Json:
    return {
        "block": site.block,
        "before": site.before,
        "sources": sorted(site.sources),
        "mode": site.mode,
        "effect": effect_of(site),
        "executed": site.executed,
        "cause": site.cause and _cause(site.cause, listing),
    }


def _cause(cause: Cause, listing: Listing) -> Json:
    return {
        **cause,
        "need": _numbered(cause["need"], listing),
        "clash": _numbered(cause["clash"], listing),
        "path": [_numbered(step, listing) for step in cause["path"]],
    }


def _numbered(place: Demand | Step, listing: Listing) -> Json:
    owner = listing.numbers[place["function"]]
    return {**place, "function": owner, "block": listing.functions[owner].block_numbers[place["block"]]}
