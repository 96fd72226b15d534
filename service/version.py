"""Which modeplan this is."""

import hashlib
from functools import cache
from importlib import metadata
from pathlib import Path


@cache
def version() -> str:
    try:
        return metadata.version("modeplan")
    except metadata.PackageNotFoundError:  # Run from a checkout that is not installed.
        return "unknown"


@cache
def build() -> str:
    """The version and a digest of the code, since installs from two commits may share a version."""
    root = Path(__file__).parent.parent
    digest = hashlib.sha256()
    for package in ("formats", "schemas", "service", "solver"):
        for path in sorted((root / package).rglob("*.py")):
            digest.update(path.read_bytes())
    return f"{version()}+{digest.hexdigest()[:12]}"
