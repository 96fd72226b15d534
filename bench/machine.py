"""The report's heading: where the figures were taken."""

import os
import platform
import re
from importlib.metadata import version
from pathlib import Path

from service.version import build

_LIBRARIES = ("pydantic", "fastapi", "uvicorn", "numpy", "networkx", "pulp", "highspy", "llvmlite")


def describe_machine() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    libraries = ", ".join(f"{name} {version(name)}" for name in _LIBRARIES)
    return (
        f"- Hardware: {model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores, "
        f"{memory / 2**30:.0f} GiB; load {os.getloadavg()[0]:.1f} at the start\n"
        f"- Software: modeplan {build()}, Python {platform.python_version()} on {platform.system()}, "
        f"{libraries}"
    )
