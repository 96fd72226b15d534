"""What an instruction does besides computing a value, which decides how far it may move."""

from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from formats.ptx.syntax import compiled


class Kind(Enum):
    PURE = auto()  # Ordered by its registers alone.
    LOAD = auto()
    STORE = auto()
    EXCHANGE = auto()  # Meets other lanes, which may be in other code: these keep their order.
    SYNC = auto()  # Ordered with every memory access and every exchange.
    FIXED = auto()  # Not understood, or with registers in flight. Nothing crosses it.


class Effect(NamedTuple):
    kind: Kind
    has_result: bool = True
    # For a load or store: the state space ("" if generic), and the bytes touched (0 if not known).
    space: str = ""
    size: int = 0
    reads_carry: bool = False
    writes_carry: bool = False


def _names(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


# All lanes run an `.aligned` matrix instruction at the same place, so it needs no order of its own.
_PURE = _names(
    "abs add addc and bfe bfi bfind bmsk brev clz cnot copysign cos createpolicy cvt cvta div dp2a dp4a ex2 "
    "fma fns getctarank isspacep lg2 lop3 mad mad24 madc mapa max min mma mov movmatrix mul mul24 neg not or "
    "popc prmt rcp rem rsqrt sad selp set setp shf shl shr sin slct sqrt sub subc szext tanh testp xor "
    "vabsdiff vadd vmad vmax vmin vset vshl vshr vsub wmma.mma"
)
_EXCHANGES = _names("activemask elect match redux shfl vote")
_SYNC = _names("atom bar barrier cp fence membar nanosleep prefetch prefetchu red suld sured sust")
_WITHOUT_RESULT = _names("bar barrier bra brx cp nanosleep pmevent setmaxnreg st stackrestore")
# These touch addresses that other lanes supply, or that a descriptor holds.
_WIDE_ACCESSES = {
    "ldmatrix": Kind.LOAD,
    "wmma.load": Kind.LOAD,
    "tex": Kind.LOAD,
    "tld4": Kind.LOAD,
    "stmatrix": Kind.STORE,
    "wmma.store": Kind.STORE,
}
_SPACES = _names("const global local param shared")
# Any other modifier, such as `.volatile`, `.acquire` or `.async`, makes an access a synchronisation.
_PLAIN_MODIFIER = compiled(r"weak|nc|c[agsv]|lu|w[bt]|L[12]|v[248]|[usbf]\d{1,3}").fullmatch


@lru_cache(maxsize=4096)
def effect_of(opcode: str) -> Effect:
    name, *modifiers = (part.partition("::")[0] for part in "".join(opcode.split()).split("."))
    if name == "wmma" and modifiers:
        name += "." + modifiers[0]
    space = next((modifier for modifier in modifiers if modifier in _SPACES), "")
    if name in _PURE:
        return Effect(Kind.PURE, reads_carry=name in ("addc", "subc", "madc"), writes_carry="cc" in modifiers)
    if name in ("ld", "ldu", "st"):
        return _access(name, space, [modifier for modifier in modifiers if modifier != space])
    if name in _WIDE_ACCESSES:
        return Effect(_WIDE_ACCESSES[name], space=space)
    kind = Kind.EXCHANGE if name in _EXCHANGES else Kind.SYNC if name in _SYNC else Kind.FIXED
    return Effect(kind, has_result=name not in _WITHOUT_RESULT or modifiers[:2].count("red") == 1)


def _access(name: str, space: str, modifiers: list[str]) -> Effect:
    is_load = name != "st"
    if not all(map(_PLAIN_MODIFIER, modifiers)):
        return Effect(Kind.SYNC, has_result=is_load)
    if not is_load and space == "param":
        # PTX wants an argument stored right before its call.
        return Effect(Kind.FIXED, has_result=False)
    if is_load and space == "const":
        return Effect(Kind.PURE)
    count = next((int(modifier[1]) for modifier in modifiers if modifier[0] == "v"), 1)
    bits = next((int(modifier[1:]) for modifier in modifiers if modifier[0] in "usbf"), 0)
    if is_load and "nc" in modifiers:
        space = "read-only"
    return Effect(Kind.LOAD if is_load else Kind.STORE, is_load, space, count * bits // 8)
