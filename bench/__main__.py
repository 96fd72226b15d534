"""The benchmark's command line."""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.errors import BenchError
from bench.inputs import Inputs
from bench.machine import describe_machine
from bench.sections import commands, latency, memory, quality, registers, scaling, throughput

SECTIONS = {
    "throughput": throughput.report,
    "latency": latency.report_requests,
    "startup": latency.report_startup,
    "scaling": scaling.report,
    "memory": memory.report,
    "commands": commands.report_commands,
    "batch": commands.report_batch,
    "quality": quality.report,
    "registers": registers.report,
}


def main() -> int:
    arguments = _parser().parse_args()
    try:
        with TemporaryDirectory(prefix="modeplan-bench-") as scratch:
            inputs = Inputs(arguments.folders, arguments.zluda, Path(scratch), arguments.quick)
            print(describe_machine(), flush=True)
            if arguments.quick:
                print("\nA quick run: the generated inputs are too small for their figures to count.")
            for name in arguments.only:
                for table in SECTIONS[name](inputs):
                    print(f"\n{table}", flush=True)
    except (BenchError, OSError) as error:
        print(f"bench: {error}", file=sys.stderr)
        return 2
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m bench",
        description="Measures modeplan on generated inputs and on yours, and prints Markdown tables. "
        "A missed limit shows in its table, and not in the exit status.",
    )
    parser.add_argument(
        "folders",
        nargs="*",
        type=Path,
        metavar="FOLDER",
        help="holds .ptx, .ll or .json inputs; each subfolder is a set, and so are the files beside them",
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
