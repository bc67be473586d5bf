"""How `fit` and `demo` end: write the folder, then say what was found and where it is."""

from argparse import Namespace
from collections.abc import Mapping

from fwpolicy.api.result import Result
from fwpolicy.cli.as_json import describe_result, show_json
from fwpolicy.cli.console import note, show
from fwpolicy.cli.folder import file_names, write_folder


def finish(
    options: Namespace, result: Result, about: Mapping[str, str], extra: Mapping[str, bytes] = {}
) -> None:
    write_folder(options.out, result, about, extra)
    names = [*file_names(bool(result.by_group)), *extra]
    if options.json:
        show_json(describe_result(result) | {"files": [str(options.out / name) for name in names]})
    else:
        show(str(result))
        note(f"Wrote {', '.join(names)} in {options.out}. Open report.html first.")
