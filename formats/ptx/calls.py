"""Binds calls to routines, and finds the functions that can be entered from outside."""

from collections import Counter
from collections.abc import Iterator

from formats.ptx.body import Transfer
from formats.ptx.outline import Outline, Routine
from formats.ptx.syntax import NAME, compiled, names_in
from formats.ptx.text import Text

# The runtime's own functions, which do no floating-point work on the caller's behalf.
MODE_PRESERVING = frozenset(("vprintf", "malloc", "free", "__assertfail"))

_CALL = compiled(
    rf"(?P<results>\([^()]*+\)\s*+,\s*+)?(?P<callee>{NAME})\s*+"
    rf"(?:,\s*+\((?P<arguments>[^()]*+)\)\s*+)?(?:,\s*+(?P<prototype>{NAME})\s*+)?"
)


class Calls:
    """`callees` has each call's routine, or None where the call is indirect."""

    def __init__(self, text: Text, outline: Outline) -> None:
        self.callees: dict[Transfer, Routine | None] = {}
        self._text, self._routines = text, outline.routines
        # Each mention of a name as a value counts one. See `exported`.
        self._mentions = Counter(outline.initial_values)
        for routine in self._routines.values():
            if routine.alias_of and routine.alias_of.alias_of:
                text.fail(routine.start, f"{routine.name!r} is an alias of an alias")
            for event in routine.body.events if routine.body else ():
                if isinstance(event, Transfer) and event.kind == "call":
                    self.callees[event] = self._callee(event)

    def exported(self) -> set[str]:
        """The functions that are visible, or whose address is taken, under any of their names."""
        hidden = [r.name for r in self._routines.values() if not (r.is_kernel or r.is_visible)]
        if hidden:
            self._mentions.update(self._source_operands(any(name[0] == "%" for name in hidden)))
        return {
            (routine.alias_of or routine).name
            for routine in self._routines.values()
            if routine.is_visible or self._mentions[routine.name] > 0
        }

    def _source_operands(self, with_percent: bool) -> Iterator[str]:
        # Any instruction may take a function's address. Leaving out `%` leaves out most registers.
        after_comma = compiled(r",[\s({]*+(" + (NAME if with_percent else r"[A-Za-z_$][\w$]*+") + ")")
        listed = compiled(r"\.calltargets\b([^;]*+)")
        for body in (routine.body for routine in self._routines.values() if routine.body):
            yield from after_comma.findall(self._text.code, body.start, body.end)
            for names in listed.findall(self._text.code, body.start, body.end):
                yield from names_in(names)

    def _callee(self, call: Transfer) -> Routine | None:
        if not (parts := _CALL.fullmatch(call.operands)):
            self._text.fail_to_read(call.start, "call (results), function, (arguments)")
        name = parts["callee"]
        if parts["prototype"]:
            return None
        if name not in self._routines:
            self._text.fail(call.start, f"there is no function {name!r}")
        routine = self._routines[name]
        if routine.is_kernel:
            self._text.fail(call.start, f"{name!r} is a kernel, and cannot be called")
        if parts["results"]:
            # This name follows a comma too, but as a callee and not as a value.
            self._mentions[name] -= 1
        return routine.alias_of or routine
