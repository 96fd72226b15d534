"""A program of its own: parses and verifies the IR on standard input, and exits with 0 if it is valid."""

import os
import sys

from llvmlite import binding

if __name__ == "__main__":
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # LLVM aborts on some bad input.
    try:
        module = binding.parse_assembly(sys.stdin.buffer.read().decode())
        module.verify()
    except RuntimeError as error:
        sys.stderr.buffer.write(str(error).encode())
        sys.exit(1)
    os._exit(0)  # Freeing the module and unloading LLVM would take a fifth of the time.
