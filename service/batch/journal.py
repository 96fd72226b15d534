"""Remembers what earlier runs finished, so that the next one does only what is missing or has changed."""

from contextlib import suppress
from dataclasses import asdict, dataclass
from json import dumps, loads
from pathlib import Path

from service.batch.summary import Row
from service.files import replace_file


@dataclass(slots=True)
class Entry:
    """`key` digests all that decides an output: the input's bytes, the options and modeplan's code.

    An unfinished JSON Lines input has `lines_done`. Its output so far is the start of its draft.
    """

    row: Row
    key: str
    output_digest: str
    lines_done: int | None = None


class Journal:
    """One JSON line an entry, appended as work ends. An input's last entry counts."""

    def __init__(self, path: Path) -> None:
        self._entries: dict[str, Entry] = {}
        with suppress(FileNotFoundError), path.open("rb") as lines:
            for line in lines:
                with suppress(ValueError, TypeError, KeyError):  # Torn by a kill: that work is done again.
                    record = loads(line)
                    entry = Entry(**record | {"row": Row(**record["row"])})
                    self._entries[entry.row.input] = entry
        replace_file(path, b"".join(map(_line, self._entries.values())), sync=False)
        self._stream = path.open("ab", buffering=0)

    def close(self) -> None:
        self._stream.close()

    def earlier(self, name: str, key: str) -> Entry | None:
        entry = self._entries.pop(name, None)
        return entry if entry is not None and entry.key == key else None

    def record(self, entry: Entry) -> None:
        self._stream.write(_line(entry))


def _line(entry: Entry) -> bytes:
    # The standard encoder, because it also takes file names that are not UTF-8.
    return dumps(asdict(entry)).encode() + b"\n"
