"""A function's register declarations."""

from collections import Counter
from collections.abc import Container, Iterator
from itertools import chain

from formats.ptx.syntax import NAME, compiled

_DECLARATION = compiled(r"\.reg\b((?>(?:\s*+\.\w++)*))([^;)]*+)")
_SHAPE = compiled(r"(?:\.v([248])\s*+)?\.[a-z]++(\d{1,3})(x2)?")
_BEFORE_SIGIL = compiled(r"(?<=\d)(?=[%$])")
_IS_NAME = compiled(NAME).fullmatch
_DIGITS = "0123456789"


class Registers(dict[str, int]):
    """Numbers each name on first use. `widths` has each number's size in 32-bit registers.

    A predicate takes none of those, and nor does a name that is no register, such as `%tid` or a variable.
    `of_module` are the names that are declared outside any function.
    """

    def __init__(self, of_module: Container[str], signature: str, code: str, start: int, end: int) -> None:
        self.widths: list[int] = []
        self._of_module = of_module
        self._declared_widths: dict[str, int] = {}
        self._declarations: Counter[str] = Counter()
        parameters = [*declared(signature)]
        self._parameters = {name for name, _ in parameters}
        for name, width in chain(parameters, declared(code[start:end])):
            self._declarations[name] += 1
            self._declared_widths[name] = max(width, self._declared_widths.get(name, 0))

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
        if name.startswith("0", len(stem)) and (
            stem + "<" in self._declared_widths or stem + "<" in self._of_module
        ):
            return stem + (name[len(stem) :].lstrip("0") or "0")
        return name

    def is_private(self, name: str) -> bool:
        """Whether the name is one whole register, which only this function's body reads and writes.

        Other functions share parameters, results and the module's registers. A name that is declared twice
        may stand for two registers, `%v.x` changes with `%v`, and `{a,b}` with `a`.
        """
        forms = name, name.rstrip(_DIGITS) + "<"
        return (
            _IS_NAME(name) is not None
            and self._declarations[forms[0]] + self._declarations[forms[1]] <= 1
            and self._parameters.isdisjoint(forms)
            and forms[0] not in self._of_module
            and forms[1] not in self._of_module
        )


def declared(code: str) -> Iterator[tuple[str, int]]:
    """The names in the `.reg` declarations, each with its width. The range `%r<8>` comes as `%r<`."""
    for qualifiers, listed in _DECLARATION.findall(code):
        width = _width(qualifiers)
        for item in listed.split(","):
            if item.lstrip().startswith("."):
                # The next entry of a parameter list, which has a type of its own.
                qualifiers, _, item = " ".join(_BEFORE_SIGIL.sub(" ", item).split()).rpartition(" ")
                width = _width(qualifiers) if ".reg" in qualifiers else 0
            yield "".join(map(str.strip, item.partition("<")[:2])), width


def _width(qualifiers: str) -> int:
    if not (shape := _SHAPE.search(qualifiers)):
        return 0
    count, bits, packed = shape.groups()
    return -(-int(count or 1) * int(bits) * (2 if packed else 1) // 32)
