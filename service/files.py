"""Reads inputs up to the size limit, and writes outputs whole or not at all."""

import os
import stat
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from schemas.errors import InputError
from schemas.limits import MAX_BYTES

TOO_LARGE = f"larger than the limit of {MAX_BYTES >> 20} MiB"


def read_limited(stream: BinaryIO) -> bytes:
    """A file is refused by its size. A pipe has none, so it is read to one byte past the limit."""
    size = os.fstat(stream.fileno()).st_size
    if size > MAX_BYTES or len(data := stream.read(MAX_BYTES + 1)) > MAX_BYTES:
        raise InputError([], TOO_LARGE)
    return data


def replace_file(path: Path, data: bytes, *, scratch: Path | None = None, sync: bool = True) -> None:
    """Writes a draft in `scratch` (by default beside `path`), then renames it. Permissions are kept."""
    draft = (scratch or path.parent) / f".modeplan-{os.urandom(8).hex()}.tmp"
    try:
        with draft.open("xb") as stream:
            with suppress(FileNotFoundError):
                draft.chmod(stat.S_IMODE(path.stat().st_mode))
            stream.write(data)
            if sync:
                stream.flush()
                os.fsync(stream.fileno())
        draft.replace(path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise


def write_output(path: Path, data: bytes) -> None:
    """Writes where the user pointed: through a link, and straight into a device or a pipe."""
    if path.exists() and not path.is_file():
        path.write_bytes(data)
    else:
        replace_file(Path(os.path.realpath(path)), data)
