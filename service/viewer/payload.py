"""Packs a listing for the page; `static/module.js` unpacks it.

The overview's figures are plain JSON. Each function's body is JSON too, but deflated on its own, so that
the page inflates only the functions that it shows.
"""

import base64
import json
import zlib
from collections.abc import Mapping

from schemas.explanation import Cause, Demand, FieldExplanation, Step
from schemas.mode import FIELDS
from schemas.module import Module, Op
from schemas.plan import Plan
from service.viewer.culprits import rank_culprits
from service.viewer.flow import Flow, callees, entered_from_outside, find_flows, setting
from service.viewer.listing import Block, Function, Listing, Site, make_listing

Json = Mapping[str, object]


def make_payload(module: Module, plan: Plan, title: str) -> Json:
    listing = make_listing(module, plan)
    calls = [callees(function, listing) for function in listing.functions]
    outside = entered_from_outside(listing, calls)
    before, after = (find_flows(listing, outside, planned) for planned in (False, True))
    return {
        "title": title,
        "cost": plan["cost"],
        "optimal": plan["optimal"],
        "options": listing.options,
        "culprits": rank_culprits(listing),
        "functions": [
            {
                **_summary(function),
                "outside": n in outside,
                "callees": sorted(calls[n]),
                "entry": {"before": before[n].entry, "after": after[n].entry},
                "effect": {"before": before[n].effect, "after": after[n].effect},
                "packed": _pack(_body(function, listing, before[n], after[n])),
            }
            for n, function in enumerate(listing.functions)
        ],
    }


def _summary(function: Function) -> Json:
    return {
        "name": function.name,
        "kind": function.source["kind"] if function.blocks else "declaration",
        "size": len(function.blocks),
        "writes": len(function.sites),
        "executed": sum(site.executed for site in function.sites),
        "field": function.busiest_field(),
        "initial": function.initial,
        "convention": setting(function.source.get("convention")),
    }


def _pack(body: Json) -> str:
    text = json.dumps(body, separators=(",", ":"), check_circular=False)
    return base64.b64encode(zlib.compress(text.encode(), level=3)).decode()


def _body(function: Function, listing: Listing, before: Flow, after: Flow) -> Json:
    # Thousands of blocks share a handful of explanations, so each is stored once.
    verdicts: dict[tuple[object, ...], int] = {}
    blocks = [
        [
            *_block(block, listing),
            [verdicts.setdefault(_verdict(block.explanation[name]), len(verdicts)) for name in FIELDS],
            before.blocks[number],
            after.blocks[number],
        ]
        for number, block in enumerate(function.blocks)
    ]
    return {
        "blocks": blocks,
        "verdicts": list(verdicts),
        "sites": [_site(site, listing) for site in function.sites],
    }


def _verdict(explanation: FieldExplanation) -> tuple[object, ...]:
    return explanation["entry"], explanation["exit"], explanation["partial"], *explanation.get("kernels", ())


def _block(block: Block, listing: Listing) -> list[object]:
    return [
        block.id,
        [_op(op, listing) for op in block.ops],
        block.order,
        list(block.successors.items()),
        block.returns,
        block.profile["runs"],
        block.profile["divergent"],
    ]


def _op(op: Op, listing: Listing) -> list[object]:
    callee = op.get("call")
    return [
        setting(op),
        op.get("note"),
        None if callee is None else listing.numbers[callee],
        op.get("clobber"),
    ]


def _site(site: Site, listing: Listing) -> Json:
    return {
        "block": site.block,
        "before": site.before,
        "sources": site.sources,
        "mode": site.mode,
        "effect": setting(site.mode),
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
