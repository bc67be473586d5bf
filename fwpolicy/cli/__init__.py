"""The `fwpolicy` command. Each subcommand is a module with `run`, imported only when it is used."""

import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from fwpolicy.cli.console import describe_error, note
from fwpolicy.cli.parser import build_parser

__all__ = ["main"]


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    options = build_parser().parse_args(arguments)
    try:
        with warnings.catch_warnings(action="default", category=UserWarning):
            warnings.showwarning = lambda message, *_, **__: note(str(message))
            import_module(f"fwpolicy.cli.{options.command}").run(options)
    except KeyboardInterrupt:
        print("fwpolicy: interrupted.", file=sys.stderr)
        return 130
    except BrokenPipeError:  # The reader, such as `head`, has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (ValueError, OSError) as error:
        print(f"fwpolicy: error: {describe_error(error)}", file=sys.stderr)
        return 1
    return 0
