"""Results go to standard output, and everything else to standard error."""

import re
import sys

_ARGUMENT = re.compile(r"(?<![\w'\"])(max_(?:harm|hurt|cost|treated)\b|policy_columns|control=)")


def describe_error(error: Exception) -> str:
    """An error on one line, with the library's arguments spelt as options."""
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    message = _ARGUMENT.sub(lambda m: f"--{m[0].replace('_', '-').replace('=', ' ')}", str(error))
    return " ".join(message.split()).replace("--control .", "--control.")


def note(message: str) -> None:
    print(f"fwpolicy: {message}", file=sys.stderr)


def show(text: str) -> None:
    """Print, even where the console cannot encode a user's label."""
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding))
