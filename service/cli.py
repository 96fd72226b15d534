"""The `modeplan` command: its arguments and exit statuses. Each command imports only what it runs."""

import argparse
import gc
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from schemas.errors import InputError
from service.errors import UsageError, printable
from service.settings import Settings, add_setting_flags, count

BAD_INPUT, INTERNAL_ERROR, INTERRUPTED, BROKEN_PIPE = 2, 3, 130, 141

FILE_COMMANDS = {
    "plan": "print the plan for a module",
    "convert": "print the module JSON of a PTX or LLVM IR file",
    "check": "verify a plan on every path and in every wave",
    "apply": "write a PTX or LLVM IR file with its plan applied",
    "view": "write the conflict viewer as one HTML page, or Graphviz for -o NAME.dot",
}


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    try:
        return _run(arguments)
    except (InputError, UsageError) as error:
        return _fail(BAD_INPUT, str(error))
    except BrokenPipeError:
        # The reader left, as `head` does. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return BROKEN_PIPE
    except OSError as error:
        return _fail(BAD_INPUT, f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except KeyboardInterrupt:
        return INTERRUPTED
    except Exception as error:  # Left uncaught it would exit with 1, which says that a plan is wrong.
        import traceback

        traceback.print_exc()
        return _fail(INTERNAL_ERROR, f"internal error, not a fault of the input: {error!r}")


def _fail(status: int, message: str) -> int:
    print(f"modeplan: {printable(message)}", file=sys.stderr)
    return status


def _run(arguments: argparse.Namespace) -> int:
    if arguments.command == "serve":
        from service.web.server import serve

        return serve(Settings(*(getattr(arguments, name) for name in Settings._fields)))

    if arguments.command in FILE_COMMANDS:
        gc.disable()  # One job, then exit: the imports and the teardown gain from the pause too.
    from service.options import parse_options

    try:
        options = parse_options(dict(arguments.options).items())
    except InputError as error:
        flag, _, field = str(error.loc[0]).partition(".")
        raise UsageError(f"--{flag.replace('_', '-')} {field}".strip() + f": {error.msg}") from None

    if arguments.command == "batch":
        from service.batch.run import run_batch

        return run_batch(arguments.paths, arguments.out, options, arguments.jobs, arguments.scheduler)

    from service.commands import run_on_file

    return run_on_file(arguments, options)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="modeplan", description="Plans the floating-point MODE register writes of AMD GPU code."
    )
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="print the version and exit")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary[0].upper() + summary[1:] + ".")

    for name, summary in FILE_COMMANDS.items():
        _add_file_arguments(command(name, summary), takes_plan=name == "check")
    _add_batch_arguments(command("batch", "plan whole folders, on every core or on a Dask cluster"))
    add_setting_flags(command("serve", "run the HTTP service"))
    return parser


def _add_file_arguments(parser: argparse.ArgumentParser, takes_plan: bool) -> None:
    parser.add_argument("file", metavar="FILE", help="a .json, .ptx or .ll file, or - for standard input")
    if takes_plan:
        parser.add_argument("plan", metavar="PLAN", help="the plan as JSON, or - for standard input")
    parser.add_argument("-o", "--output", metavar="OUT", default="-", help="default: standard output")
    parser.add_argument("--format", choices=("json", "ptx", "llvm"), help="default: by FILE's suffix")
    parser.set_defaults(plan=None)
    _add_planner_options(parser)


def _add_batch_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", metavar="PATH", nargs="+", type=Path, help=".json, .jsonl, .ptx or .ll files, or folders")
    add("-o", "--out", metavar="DIR", required=True, type=Path, help="for the plans and summary.csv")
    where = parser.add_mutually_exclusive_group().add_argument
    where("-j", "--jobs", "--workers", metavar="N", type=count, help="worker processes (default: one a core)")
    where("--scheduler", metavar="ADDRESS", help="plan on the Dask cluster of this scheduler")
    _add_planner_options(parser)


def _add_planner_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("planner options", "Each replaces the module's own.")
    parser.set_defaults(options=[])

    def add(flag: str, meaning: str, **how: Any) -> None:
        group.add_argument(flag, action=_SetOption, default=argparse.SUPPRESS, help=meaning, **how)

    add("--objective", "fewest executed writes (default), or fewest in the code", metavar="{speed,size}")
    add("--target", "gfx10 and later (default), or gfx9", metavar="{gfx10,gfx9}")
    add("--initial", "pin a field of every kernel's start mode; may be repeated", metavar="FIELD=VALUE")
    add("--reorder-window", "most places that an op may move up (default 32; 0 keeps the order)", metavar="N")
    add("--time-limit", "search time, after which the best plan so far wins (default 10)", metavar="SECONDS")
    for name, meaning in (
        ("uniform", "take every branch as uniform"),
        ("explain", "say why each write is there"),
    ):
        add(f"--{name}", meaning, nargs=0, const="true")
        add(f"--no-{name}", "the opposite (default)", nargs=0, const="false", dest=name)


class _SetOption(argparse.Action):
    """Collects options as a query string holds them, so that one parser validates both."""

    def __call__(self, parser: Any, arguments: Any, text: Any, flag: str | None = None) -> None:
        if self.dest != "initial":
            arguments.options.append((self.dest, self.const or text))
            return
        for pin in text.split(","):
            field, equals, value = pin.strip().partition("=")
            if not equals:
                raise argparse.ArgumentError(
                    self, f"{pin!r} is not FIELD=VALUE, such as rounding_f32=nearest"
                )
            arguments.options.append((f"initial.{field}", value))


class _ShowVersion(argparse.Action):
    """Unlike argparse's own action, it looks the version up only when asked."""

    def __call__(self, parser: argparse.ArgumentParser, *unused: Any, **also_unused: Any) -> None:
        from service.version import version

        print("modeplan", version())
        parser.exit()
