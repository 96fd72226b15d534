"""The commands that take one file: plan, convert, check, apply and view."""

import sys
from argparse import Namespace
from pathlib import Path

from pydantic_core import from_json, to_json

from schemas.errors import InputError
from schemas.module import Options
from schemas.verdict import Verdict, Violation
from service import pipeline
from service.errors import UsageError, located_under, printable
from service.files import read_limited, write_output
from service.job import FORMAT_OF_SUFFIX, Format, Job

STANDARD_STREAM = "-"
WRONG_PLAN = 1


def run_on_file(arguments: Namespace, options: Options) -> int:
    _refuse_harmful_paths(arguments)
    try:
        output = pipeline.run(_job(arguments, options)).output
    except InputError as error:
        raise UsageError(_with_file_name(error, arguments)) from None
    _deliver(output, arguments)
    return _report(from_json(output)) if arguments.command == "check" else 0


def _refuse_harmful_paths(arguments: Namespace) -> None:
    if arguments.file == arguments.plan == STANDARD_STREAM:
        raise UsageError("only one of FILE and PLAN can come from standard input")
    output = Path(arguments.output)
    # An applied file still holds its code, so `apply` may work in place.
    if arguments.command == "apply" or arguments.output == STANDARD_STREAM or not output.is_file():
        return
    for name in (arguments.file, arguments.plan):
        if name not in (None, STANDARD_STREAM) and output.samefile(name):
            raise UsageError(f"{output}: the output would replace an input; choose another name")


def _job(arguments: Namespace, options: Options) -> Job:
    format = arguments.format or _format_of(arguments.file)
    if arguments.command == "check":
        with located_under("module"):
            data = _read(arguments.file)
        with located_under("plan"):
            return Job("check", format, data, options, plan=_read(arguments.plan))
    graphviz = arguments.command == "view" and Path(arguments.output).suffix.lower() in (".dot", ".gv")
    title = printable(Path(_shown(arguments.file)).name)
    return Job("dot" if graphviz else arguments.command, format, _read(arguments.file), options, title=title)


def _format_of(name: str) -> Format:
    if name == STANDARD_STREAM:
        return "json"
    path = Path(name)
    if path.is_dir() or path.suffix.lower() == ".jsonl":
        raise UsageError(f"{name}: folders and JSON Lines files are for `modeplan batch`")
    if format := FORMAT_OF_SUFFIX.get(path.suffix.lower()):
        return format
    raise UsageError(f"{name}: the name does not end in .json, .ptx or .ll; say what it holds with --format")


def _read(name: str) -> bytes:
    if name == STANDARD_STREAM:
        return read_limited(sys.stdin.buffer)
    with open(name, "rb") as stream:
        return read_limited(stream)


def _shown(name: str) -> str:
    return "standard input" if name == STANDARD_STREAM else name


def _with_file_name(error: InputError, arguments: Namespace) -> str:
    if arguments.command != "check":
        return f"{_shown(arguments.file)}: {error}"
    part, *loc = error.loc
    return f"{_shown(arguments.plan if part == 'plan' else arguments.file)}: {InputError(loc, error.msg)}"


def _deliver(output: bytes, arguments: Namespace) -> None:
    if arguments.output != STANDARD_STREAM:
        try:
            write_output(Path(arguments.output), output)
        except OSError as error:  # Its own file name may be the draft's.
            raise UsageError(f"{arguments.output}: {error.strerror}") from None
        return
    if arguments.command in ("plan", "convert", "check") and sys.stdout.isatty():
        output = to_json(from_json(output), indent=2) + b"\n"
    with open(sys.stdout.fileno(), "wb", closefd=False) as stream:  # Buffered, so that no write is short.
        stream.write(output)


def _report(verdict: Verdict) -> int:
    """The verdict is for programs. This tells people the same, on standard error."""
    for violation in verdict["violations"]:
        for line in _describe(violation):
            print(printable(line), file=sys.stderr)
    return 0 if verdict["valid"] else WRONG_PLAN


def _describe(violation: Violation) -> list[str]:
    place = ", ".join(
        f"{key} {violation.get(key)}" for key in ("function", "block", "op") if key in violation
    )
    lines = [f"wrong plan: {place}: {violation['msg']}"]
    for index, step in enumerate(violation.get("path", ())):
        remark = "  (only a diverged wave takes this step)" if step.get("wave") else ""
        lines.append(f"  {'then' if index else 'from'} {step['function']}: {step['block']}{remark}")
    return lines
