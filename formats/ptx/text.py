"""The file's text with its comments blanked, and the way from an offset back to a line."""

import re
from typing import NoReturn

from schemas.errors import InputError

QUOTE_LENGTH = 120

_LINE_CONTENT = re.compile(r"[^\n]+")


class Text:
    """`code` is the original at the same offsets, with comments as spaces and strings as `"___"`."""

    def __init__(self, original: str) -> None:
        # With bare carriage returns for line ends, the first comment would swallow the rest of the file.
        self.original = original if "\n" in original else original.replace("\r", "\n")
        self._offset, self._line = 0, 1
        self.code = self._blanked()

    def line(self, offset: int) -> int:
        """Counts on from the last offset asked for, so that a pass in file order is linear."""
        if offset >= self._offset:
            self._line += self.original.count("\n", self._offset, offset)
        else:
            self._line -= self.original.count("\n", offset, self._offset)
        self._offset = offset
        return self._line

    def note(self, offset: int) -> str:
        """The line number and text of the statement that starts at `offset`."""
        statement = self.code[offset : offset + QUOTE_LENGTH].partition(";")[0]
        return f"line {self.line(offset)}: {' '.join(statement.split())}"

    def fail(self, offset: int, message: str) -> NoReturn:
        raise InputError.at_line(self.line(offset), message)

    def fail_to_read(self, offset: int, expected: str) -> NoReturn:
        found = self.original[offset : offset + QUOTE_LENGTH].partition("\n")[0]
        self.fail(offset, f"expected {expected}, found {' '.join(found.split())!r}")

    def _blanked(self) -> str:
        # `str.find` skips to the next slash or quote some twenty times faster than a regex does.
        text = self.original
        size = len(text)
        done = 1 if text.startswith("\ufeff") else 0
        pieces = [" " * done]
        slash = quote = -1
        while True:
            if slash < done:
                slash = text.find("/", done) % (size + 1)
            if quote < done:
                quote = text.find('"', done) % (size + 1)
            start = slash if slash < quote else quote
            pieces.append(text[done:start])
            if start == size:
                return "".join(pieces)
            if text.startswith("//", start):
                done = text.find("\n", start) % (size + 1)
                pieces.append(" " * (done - start))
            else:
                pieces.append(blank := self._blank_at(start))
                done = start + len(blank)

    def _blank_at(self, start: int) -> str:
        """The stand-in for a block comment, a string or a division sign."""
        text = self.original
        if text.startswith("/*", start):
            end = text.find("*/", start + 2)
            if end < 0:
                self.fail(start, "this comment is never closed")
            return _LINE_CONTENT.sub(lambda line: " " * len(line[0]), text[start : end + 2])
        if text[start] == "/":
            return "/"
        end = text.find('"', start + 1)
        if end < 0 or text.find("\n", start, end) >= 0:
            self.fail(start, "this string is not closed on its line")
        return '"' + "_" * (end - start - 1) + '"'
