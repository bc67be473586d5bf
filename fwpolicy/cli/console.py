"""Results go to standard output, and everything else to standard error."""

import sys


def note(message: str) -> None:
    print(f"fwpolicy: {message}", file=sys.stderr)


def show(text: str) -> None:
    """Print, even where the console cannot encode a user's label."""
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding))
