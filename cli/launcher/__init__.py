"""Starts the `dmca` command.

Installed as the top-level package `dmca_launcher`, and built on the standard library alone: importing any part of
`dmca` imports transformers, which help and usage errors should not wait for.
"""

import gc
import os
import sys
from argparse import Namespace
from collections.abc import Sequence
from importlib import import_module

from .arguments import build_parser

FAILED, INTERRUPTED, PIPE_CLOSED = 1, 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command line and return its exit status."""
    args = build_parser().parse_args(argv)
    for library in "TRANSFORMERS", "HF_HUB":
        os.environ.setdefault(f"{library}_VERBOSITY", "error")
    try:
        return _run(args)
    except KeyboardInterrupt:
        resumable = args.command == "extract" and args.output
        return _fail("interrupted; continue with --resume" if resumable else "interrupted", INTERRUPTED)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python fails again, flushing at exit
        return _fail("standard output was closed", PIPE_CLOSED)
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), FAILED)


def _run(args: Namespace) -> int:
    # Importing makes a million lasting objects. Searching them for garbage, then and at exit, takes most of a second.
    gc.disable()
    command = import_module(f"dmca.cli.{args.command}")
    gc.freeze()
    gc.enable()
    try:
        status = command.run(args)
    except import_module("dmca").InputError as error:
        return _fail(str(error), FAILED)
    sys.stdout.flush()
    return status


def _fail(message: str, status: int) -> int:
    print("dmca:", *message.splitlines(), file=sys.stderr)
    return status
