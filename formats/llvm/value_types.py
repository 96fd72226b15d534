"""Scalar and vector types, which are all that arithmetic works on."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from formats.llvm.syntax import Name, name_of, split_commas

TYPE = r"<\s*\d+\s+x\s+\w+\s*>|\w++"
_PARTS = re.compile(r"(?:<\s*(\d+)\s+x\s+)?(\w+)\s*>?")
_ARRAY = re.compile(r"\[\s*(\d+)\s*x\s*(.*?)\s*\]", re.DOTALL)
_STRUCT = re.compile(r"<?\s*\{(.*)\}\s*>?", re.DOTALL)
_MOST_MEMBERS = 32  # A call returns any more through memory.
_DEEPEST_MEMBER = 8
_FLOAT_BITS = {
    "half": 16,
    "bfloat": 16,
    "float": 32,
    "double": 64,
    "x86_fp80": 80,
    "fp128": 128,
    "ppc_fp128": 128,
}
_MANGLED = {"bfloat": "bf16", "ppc_fp128": "ppcf128"}


class Type(NamedTuple):
    """A scalar has no `lanes`."""

    element: str
    lanes: int = 0

    def __str__(self) -> str:
        return f"<{self.lanes} x {self.element}>" if self.lanes else self.element

    @property
    def is_float(self) -> bool:
        return self.element in _FLOAT_BITS

    @property
    def bits(self) -> int:
        """Of one element."""
        return _FLOAT_BITS.get(self.element) or int(self.element[1:])

    @property
    def mangled(self) -> str:
        """As in an intrinsic's name."""
        element = _MANGLED.get(self.element, f"f{self.bits}") if self.is_float else self.element
        return f"v{self.lanes}{element}" if self.lanes else element

    def of(self, element: str) -> "Type":
        """The same shape with other elements."""
        return Type(element, self.lanes)


@lru_cache(maxsize=1024)
def numeric_type(text: str) -> Type | None:
    """None for anything but integers, floats and vectors of them."""
    parts = _PARTS.fullmatch(text)
    if parts and (parts[2] in _FLOAT_BITS or re.fullmatch(r"i\d+", parts[2])):
        return Type(parts[2], int(parts[1] or 0))
    return None


def members(text: str, named_types: dict[Name, str]) -> list[tuple[str, Type]]:
    """The first numbers within a struct or an array, each with its indices as `extractvalue` takes them."""

    def walk(text: str, indices: tuple[int, ...]) -> Iterator[tuple[str, Type | None]]:
        text = named_types.get(name_of(text[1:]), "") if text.startswith("%") else text
        yield ", ".join(map(str, indices)), numeric_type(text)
        inner = []
        if array := _ARRAY.fullmatch(text):
            inner = [array[2]] * min(int(array[1]), _MOST_MEMBERS)
        elif struct := _STRUCT.fullmatch(text):
            inner = split_commas(struct[1])
        for index, member in enumerate(inner if len(indices) < _DEEPEST_MEMBER else ()):
            yield from walk(member, (*indices, index))

    visited = islice(walk(text, ()), _MOST_MEMBERS * _DEEPEST_MEMBER)
    return [(indices, type) for indices, type in visited if indices and type]
