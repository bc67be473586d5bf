"""The roles of a study whose codes have labels."""

import pandas as pd
import pyreadstat
import pytest

from fwpolicy.cli.parser import build_parser
from fwpolicy.cli.study import open_study, read_arguments


@pytest.mark.parametrize(
    ("labels", "options", "control"),
    [
        ({0: "Placebo", 1: "Drug"}, "", "Placebo"),
        ({0: "Placebo", 1: "Drug"}, "--control 1", "Drug"),
        ({0: "Placebo", 1: "Drug"}, "--control drug", "Drug"),
        ({0: "Yes", 1: "No"}, "", "No"),
        ({1: "Yes", 2: "No"}, "", "No"),
        ({1: "Drug", 2: "Placebo"}, "", None),
        ({1: "Drug", 2: "Placebo"}, "--control 2", "Placebo"),
    ],
)
def test_an_arm_goes_by_its_label_or_its_code(tmp_path, labels, options, control):
    table = pd.DataFrame({"arm": list(labels), "y": [0, 1], "age": [30, 40]})
    pyreadstat.write_dta(table, tmp_path / "a.dta", variable_value_labels={"arm": labels})
    line = f"--treatment arm --outcome y --covariates age {options}".split()
    parsed = build_parser().parse_args(["evaluate", "all=1", str(tmp_path / "a.dta"), *line])
    arguments = read_arguments(open_study(parsed), parsed)
    assert list(arguments["treatment"]) == list(labels.values())
    assert arguments["control"] == control
