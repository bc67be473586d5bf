import subprocess
import sys

import matplotlib
import numpy as np
import pytest

import fwpolicy as fw
from fwpolicy.report.plots.export import export
from tests.report.fits import MARKUP, MATHS, doses, nobody


def line(axes, label):
    return next(each for each in axes.lines if each.get_label().startswith(label)).get_xydata()


def test_the_frontier_shows_each_limit_in_its_units():
    result = doses()
    panels = dict(zip(result.limits, fw.plots.frontier(result).axes, strict=True))
    for name, scale in ("rash", 1000), ("cost", 1):
        chosen = [scale * result.estimates[name].estimate, 1000 * result.gain.estimate]
        assert line(panels[name], "The chosen")[0] == pytest.approx(chosen)
        assert line(panels[name], "The limit")[0, 0] == scale * result.limits[name].maximum
        everybody = line(panels[name], "Everybody given =1+1")[0, 0]
        assert everybody == pytest.approx(scale * result.everyone[0][name].estimate)
    assert len(line(panels["rash"], "Certified")) == result.frontier.certified.sum()


def test_the_path_ends_the_chosen_harm_bar_at_its_bounds():
    result = doses()
    bar = next(each for each in fw.plots.path(result).axes[1].lines if each.get_marker() == "_")
    harm = result.harms["bleed"]
    assert bar.get_ydata() == pytest.approx([1000 * harm.lower, 1000 * harm.upper])
    assert bar.get_xdata() == pytest.approx([result.share_treated] * 2)


def test_the_plots_of_people_show_what_decides_the_arm():
    names = [text.get_text() for text in fw.plots.drivers(doses()).axes[0].get_yticklabels()]
    assert set(names[:2]) == {MARKUP, MATHS}
    axes = next(a for a in fw.plots.who_is_treated(doses()).axes if a.get_title("left") == MARKUP)
    first_arm = np.array([bar.get_width() for bar in axes.containers[0]])
    assert first_arm[0] < 0.1 < 0.5 < first_arm[-1]


@pytest.mark.parametrize("plot", [fw.plots.drivers, fw.plots.who_is_treated])
def test_treating_nobody_is_said_in_words(plot):
    assert "No covariate" in plot(nobody()).texts[0].get_text()


def test_drawing_changes_no_setting_and_reads_no_label_as_mathematics():
    before = dict(matplotlib.rcParams.copy())
    export(fw.plots.balance(doses()), "svg")
    assert dict(matplotlib.rcParams.copy()) == before


def test_pyplot_is_never_imported():
    code = "import sys, fwpolicy.report.page; sys.exit('matplotlib.pyplot' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
