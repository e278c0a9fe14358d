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
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, module_from_spec

from .arguments import build_parser

FAILED, INTERRUPTED, PIPE_CLOSED = 1, 130, 141
_WITHOUT_MODEL = ("inspect", "summarize")
_BARE = "_dmca_bare"


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command line and return its exit status."""
    args = build_parser().parse_args(argv)
    for library in "TRANSFORMERS", "HF_HUB":
        os.environ.setdefault(f"{library}_VERBOSITY", "error")
    if sys.stderr is None:  # closed by the caller, as with 2>&-
        sys.stderr = open(os.devnull, "w")  # noqa: PTH123, SIM115
    if sys.stdout is None:
        if not (args.command == "export" or getattr(args, "output", None)):
            return _fail("standard output was closed", PIPE_CLOSED)
        sys.stdout = open(os.devnull, "w")  # noqa: PTH123, SIM115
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
    package = _bare_package() if args.command in _WITHOUT_MODEL else "dmca"
    command = import_module(f"{package}.cli.{args.command}")
    gc.freeze()
    gc.enable()
    try:
        status = command.run(args)
    except import_module(f"{package}.dialogues.dialogue").InputError as error:
        return _fail(str(error), FAILED)
    sys.stdout.flush()
    return status


def _bare_package() -> str:
    """The name of a package with the modules of `dmca`, but without its `__init__`, which imports transformers.

    Those modules import each other by relative names, so they load under any. `dmca` itself stays untouched.
    """
    installed = find_spec("dmca")
    if "dmca" in sys.modules or installed is None:
        return "dmca"
    bare = ModuleSpec(_BARE, None, is_package=True)
    bare.submodule_search_locations = installed.submodule_search_locations
    sys.modules.setdefault(_BARE, module_from_spec(bare))
    return _BARE


def _fail(message: str, status: int) -> int:
    print("dmca:", *message.splitlines(), file=sys.stderr)
    return status
