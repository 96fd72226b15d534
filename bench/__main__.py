"""The benchmark's command line."""

import argparse
import sys
from http.client import HTTPException
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.errors import BenchError
from bench.inputs import Inputs
from bench.machine import describe_machine
from bench.processes import cache_bytecode
from bench.sections import batch, commands, latency, memory, quality, registers, scaling, throughput

SECTIONS = {
    "throughput": throughput.report,
    "latency": latency.report_requests,
    "startup": latency.report_startup,
    "scaling": scaling.report,
    "memory": memory.report,
    "commands": commands.report,
    "batch": batch.report,
    "quality": quality.report,
    "registers": registers.report,
}


NOT_MEASURED = 2


def main() -> int:
    arguments = _parser().parse_args()
    with TemporaryDirectory(prefix="modeplan-bench-") as scratch:
        try:
            inputs = Inputs(arguments.folders, arguments.zluda, Path(scratch), arguments.quick)
            cache_bytecode()
        except (BenchError, OSError) as error:
            print(f"bench: {error}", file=sys.stderr)
            return NOT_MEASURED
        print(describe_machine(), flush=True)
        if arguments.quick:
            print("\nA quick run: the generated inputs are too small for their figures to count.")
        finished = [_print_section(name, inputs) for name in SECTIONS if name in arguments.only]
    return 0 if all(finished) else NOT_MEASURED


def _print_section(name: str, inputs: Inputs) -> bool:
    """A run takes minutes, so one section's failure does not end it."""
    try:
        for table in SECTIONS[name](inputs):
            if table.rows:
                print(f"\n{table}", flush=True)
    except (BenchError, OSError, HTTPException) as error:
        print(f"\nThe section `{name}` failed.", flush=True)
        print(f"bench: {name}: {error}", file=sys.stderr)
        return False
    return True


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m bench",
        description="Measures modeplan on your inputs or on generated ones, and prints Markdown tables. "
        "A missed limit shows in its table, and not in the exit status.",
    )
    parser.add_argument(
        "folders",
        nargs="*",
        type=Path,
        metavar="FOLDER",
        help="holds .ptx, .ll or .json inputs; each subfolder is a set, and so are the files beside them. "
        "Generated sets stand in for the formats that no folder has. The batch section uses the first one",
    )
    parser.add_argument(
        "--only",
        type=_section_names,
        default=list(SECTIONS),
        metavar="NAME,...",
        help=f"the sections to run, out of {', '.join(SECTIONS)}",
    )
    parser.add_argument(
        "--zluda",
        type=Path,
        metavar="CSV",
        help="ZLUDA's counts, in the columns file (as SET/NAME), writes, prologues and executed",
    )
    parser.add_argument("--quick", action="store_true", help="tiny generated inputs, to see that it all runs")
    return parser


def _section_names(text: str) -> list[str]:
    names = text.split(",")
    if unknown := [name for name in names if name not in SECTIONS]:
        raise argparse.ArgumentTypeError(f"no section {unknown[0]!r}; there are {', '.join(SECTIONS)}")
    return names


if __name__ == "__main__":
    sys.exit(main())
