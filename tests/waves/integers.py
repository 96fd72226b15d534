"""What the integer instructions compute. They decide the branches, so they are emulated exactly."""

import operator

WORD = 2**32 - 1

RELATIONS = {
    **dict.fromkeys(("ne", "lg", "neq", "nlg"), operator.ne),
    **dict.fromkeys(("lt", "nge"), operator.lt),
    **dict.fromkeys(("le", "ngt"), operator.le),
    **dict.fromkeys(("gt", "nle"), operator.gt),
    **dict.fromkeys(("ge", "nlt"), operator.ge),
    **dict.fromkeys(("eq", "o", "u", "class"), operator.eq),
}


def signed(value, width=32):
    value &= 2**width - 1
    return value - (value >> width - 1 << width)


def _field(value, offset, size):
    return value >> (offset & 31) & 2 ** (size & 31) - 1


# By the name between the prefix and the type. The sources of a signed type arrive with their sign.
OPERATIONS = {
    "mov": lambda a: a,
    "movk": lambda a: signed(a, 16),
    "not": operator.invert,
    "brev": lambda a: int(f"{a:032b}"[::-1], 2),
    "bfrev": lambda a: int(f"{a:032b}"[::-1], 2),
    "abs": abs,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "nor": lambda a, b: ~(a | b),
    "nand": lambda a, b: ~(a & b),
    "xnor": lambda a, b: ~(a ^ b),
    "andn1": lambda a, b: ~a & b,
    "andn2": lambda a, b: a & ~b,
    "orn2": lambda a, b: a | ~b,
    "add": operator.add,
    "add_nc": operator.add,
    "sub": operator.sub,
    "sub_nc": operator.sub,
    "subrev": lambda a, b: b - a,
    "subrev_nc": lambda a, b: b - a,
    "mul": operator.mul,
    "mul_lo": operator.mul,
    "mul_hi": lambda a, b: a * b >> 32,
    "mad": lambda a, b, c: a * b + c,
    "min": min,
    "max": max,
    "lshl": lambda a, b: a << (b & 63),
    "lshr": lambda a, b: a >> (b & 63),
    "ashr": lambda a, b: a >> (b & 63),
    "lshlrev": lambda a, b: b << (a & 63),
    "lshrrev": lambda a, b: b >> (a & 63),
    "ashrrev": lambda a, b: b >> (a & 63),
    "bfe": lambda a, b, c=None: _field(a, b, b >> 16 if c is None else c),
    "bfi": lambda a, b, c: a & b | ~a & c,
    "alignbit": lambda a, b, c: (a << 32 | b) >> (c & 31),
    "add3": lambda a, b, c: a + b + c,
    "or3": lambda a, b, c: a | b | c,
    "xor3": lambda a, b, c: a ^ b ^ c,
    "xad": lambda a, b, c: (a ^ b) + c,
    "and_or": lambda a, b, c: a & b | c,
    "lshl_or": lambda a, b, c: a << (b & 31) | c,
    "lshl_add": lambda a, b, c: (a << (b & 31)) + c,
    "add_lshl": lambda a, b, c: (a + b) << (c & 31),
}
