"""A function's register declarations."""

from collections import Counter

from formats.ptx.syntax import compiled

_DECLARATION = compiled(r"\.reg\b((?>(?:\s*+\.\w++)*))([^;)]*+)")
_SHAPE = compiled(r"(?:\.v([248])\s*+)?\.[a-z]++(\d{1,3})(x2)?")
_DIGITS = "0123456789"


class Registers(dict[str, int]):
    """Numbers each name on first use. `widths` has each number's size in 32-bit registers.

    A predicate takes none of those, and nor does a name that is no register, such as `%tid` or a variable.
    """

    def __init__(self, signature: str, code: str, start: int, end: int) -> None:
        self.widths: list[int] = []
        # The range `%r<8>` is entered as `%r<`.
        self._declared_widths: dict[str, int] = {}
        self._declarations: Counter[str] = Counter()
        for qualifiers, listed in _DECLARATION.findall(signature) + _DECLARATION.findall(code, start, end):
            self._declare(_width(qualifiers), listed)

    def __missing__(self, name: str) -> int:
        if (usual := self.usual_spelling(name)) != name:
            number = self[usual]
        else:
            number, widths = len(self.widths), self._declared_widths
            self.widths.append(widths.get(name) or widths.get(name.rstrip(_DIGITS) + "<", 0))
        self[name] = number
        return number

    def usual_spelling(self, name: str) -> str:
        """Under `.reg %r<8>`, ptxas takes `%r01` for `%r1`."""
        stem = name.rstrip(_DIGITS)
        if name.startswith("0", len(stem)) and stem + "<" in self._declared_widths:
            return stem + (name[len(stem) :].lstrip("0") or "0")
        return name

    def is_redeclared(self, name: str) -> bool:
        """Whether the name may stand for different registers in different scopes."""
        return self._declarations[name] + self._declarations[name.rstrip(_DIGITS) + "<"] > 1

    def _declare(self, width: int, listed: str) -> None:
        for item in listed.split(","):
            if item.lstrip().startswith("."):
                # The next entry of a parameter list, which has a type of its own.
                qualifiers, _, item = " ".join(item.split()).rpartition(" ")
                width = _width(qualifiers) if ".reg" in qualifiers else 0
            name = "".join(map(str.strip, item.partition("<")[:2]))
            self._declarations[name] += 1
            self._declared_widths[name] = max(width, self._declared_widths.get(name, 0))


def _width(qualifiers: str) -> int:
    if not (shape := _SHAPE.search(qualifiers)):
        return 0
    count, bits, packed = shape.groups()
    return -(-int(count or 1) * int(bits) * (2 if packed else 1) // 32)
