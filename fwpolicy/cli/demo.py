"""`fwpolicy demo`: fit the simulated IVF study."""

from argparse import Namespace

from fwpolicy import datasets, fit, plots
from fwpolicy.atomic import replacing
from fwpolicy.cli.cache import keep_compiled_programs
from fwpolicy.cli.console import note, show


def run(options: Namespace) -> None:
    keep_compiled_programs()
    study = datasets.simulate("ivf")
    result = fit(
        study.X,
        treatment=study.treatment,
        control=study.control,
        outcome=study.outcome,
        adverse={"hyperstimulation": study.adverse},
        max_harm=study.max_harm,
        progress=True,
    )
    show(f"A SIMULATED study of IVF.\n\n{result}")
    options.out.mkdir(parents=True, exist_ok=True)
    with replacing(options.out / "frontier.png") as file:
        plots.frontier(result).savefig(file, dpi=150)
    note(f"Wrote {options.out / 'frontier.png'}.")
