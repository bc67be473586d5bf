import numpy as np
import pytest

from experiments.benchmark.__main__ import select
from experiments.benchmark.entries import Entries
from experiments.benchmark.real import Absent
from experiments.outside import KnownStudy
from experiments.tables import Table


def test_entries_are_chosen_by_name_pattern_or_group(tmp_path):
    names = [name for name, _ in Entries(tmp_path, None)]
    assert len(set(names)) == len(names)
    assert select(names, ["stroke/*", "1m/fit"], ["*/cli-*", "*/grf"]) == [
        "stroke/fit",
        "stroke/econml",
        "1m/fit",
    ]
    assert {"acic/fit", "start/fit-cached"} <= set(select(names, ["headline"], []))
    with pytest.raises(ValueError, match="No entry is called 'strok'"):
        select(names, ["strok"], [])


def test_an_entry_without_its_file_says_what_it_needs(tmp_path):
    with pytest.raises(Absent, match=r"rhc\.csv"):
        dict(Entries(tmp_path, tmp_path))["catheter/fit"]()


def test_a_policy_is_scored_against_the_best_within_the_limit():
    benefit, harm = np.array([4.0, 2, 1, -1]), np.full(4, 0.2)
    table = Table(None, *np.zeros((3, 4)), max_harm=0.075)  # Enough for one and a half people.
    study = KnownStudy(table, None, benefit, harm, np.arange(4) > 1)
    assert study.score(np.array([1, 0, 0, 0])) == {"share": pytest.approx(0.8), "breach": False}
    assert study.score(np.array([1, 1, 0, 0]))["breach"]
    assert study.squared_error(np.zeros(4)) == 1
