"""Ranks instructions by the writes that they cause.

A write has two culprits: the instruction that it serves, and the one whose value it replaces. One
`fma.rm` among ordinary code needs a write before it and forces another after it, so both count.
"""

import re
from collections import defaultdict
from heapq import nlargest
from typing import NamedTuple

from schemas.explanation import Demand
from schemas.mode import FieldName
from service.viewer.listing import Listing, Site

MOST_CULPRITS = 100
MOST_PLACES = 20

# A reader's note: the line, then a PTX guard or an LLVM result, then the opcode or the function called.
_READER_NOTE = re.compile(
    r'line \d+: (?:@\S+ |%(?:"[^"]*"|\S+) = )?(?:(?:\w+ )?call [^@]*@(?P<callee>[\w.$]+)|(?P<opcode>[^\s;]+))'
)
_NOT_INSTRUCTIONS = {
    "convention": "a calling convention",
    "initial": "a kernel's start value",
    "entry": "a call from outside",
}


class _Kind(NamedTuple):
    label: str
    field: FieldName
    value: str | None


class _Charge(NamedTuple):
    function: int
    site: Site
    demand: Demand
    served: bool


def rank_culprits(listing: Listing) -> list[dict[str, object]]:
    charges: dict[_Kind, list[_Charge]] = defaultdict(list)
    for owner, function in enumerate(listing.functions):
        for site in function.sites:
            if cause := site.cause:
                for demand, served in (cause["need"], True), (cause["clash"], False):
                    kind = _Kind(label(demand), cause["field"], demand.get("value"))
                    charges[kind].append(_Charge(owner, site, demand, served))
    ranked = nlargest(MOST_CULPRITS, charges, key=lambda kind: (_executed(charges[kind]), len(charges[kind])))
    return [_culprit(kind, charges[kind]) for kind in ranked]


def label(demand: Demand) -> str:
    """What instructions of one kind share: the opcode in a reader's note, or else the whole note."""
    if demand["kind"] in _NOT_INSTRUCTIONS:
        return _NOT_INSTRUCTIONS[demand["kind"]]
    note = demand.get("note")
    if not note:
        return "an op with no note" if demand["kind"] == "need" else "a clobber or an opaque call"
    match = _READER_NOTE.match(note)
    return match["callee"] or match["opcode"] if match else note


def _executed(charges: list[_Charge]) -> float:
    return sum(charge.site.executed for charge in charges)


def _culprit(kind: _Kind, charges: list[_Charge]) -> dict[str, object]:
    hottest = nlargest(MOST_PLACES, charges, key=lambda charge: charge.site.executed)
    return {
        **kind._asdict(),
        "writes": sum(charge.site.writes for charge in charges),
        "executed": _executed(charges),
        "served": _executed([charge for charge in charges if charge.served]),
        "places": [
            {
                "function": charge.function,
                "site": charge.site.number,
                "executed": charge.site.executed,
                "text": charge.demand.get("note") or f"block {charge.demand['block']}",
                "served": charge.served,
            }
            for charge in hottest
        ],
    }
