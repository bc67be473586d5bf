"""`fwpolicy demo`: fit the simulated IVF study."""

from argparse import Namespace

from fwpolicy import datasets, fit
from fwpolicy.cli.cache import keep_compiled_programs
from fwpolicy.cli.console import show
from fwpolicy.cli.finish import finish
from fwpolicy.cli.folder import NAMES, check_free
from fwpolicy.io.tables import encode_table

_MARKER, _STUDY = "SIMULATED.txt", "study.csv"
_NOTICE = (
    "A SIMULATED study of IVF: every number is invented. A high dose of stimulation raises\n"
    "the chance of pregnancy, and also of ovarian hyperstimulation. Who should get it?\n"
)


def run(options: Namespace) -> None:
    own_folder = (options.out / _MARKER).is_file()
    check_free((options.out / name for name in (*NAMES, _STUDY)), options.overwrite or own_folder)
    keep_compiled_programs()
    if not options.json:
        show(_NOTICE)
    study = datasets.simulate("ivf")
    table = study.X.assign(
        dose=study.treatment, pregnant=study.outcome, hyperstimulation=study.adverse
    )
    result = fit(
        study.X,
        treatment=table.dose,
        control=study.control,
        outcome=table.pregnant,
        adverse={"hyperstimulation": table.hyperstimulation},
        max_harm=study.max_harm,
        progress=not options.json,
    )
    extra = {
        _STUDY: encode_table(table, ".csv"),
        _MARKER: f"{_NOTICE}\nEach run of `fwpolicy demo` replaces its files here.\n".encode(),
    }
    finish(options, result, {"Study": "SIMULATED: every number is invented"}, extra)
