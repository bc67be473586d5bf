import subprocess
import sys
from dataclasses import replace

import matplotlib
import numpy as np
import pytest

import fwpolicy as fw
from fwpolicy.report.export import export
from tests.report.fits import MARKUP, MATHS, doses, nobody


def line(axes, label):
    return next(each for each in axes.lines if each.get_label().startswith(label)).get_xydata()


def test_the_frontier_shows_each_limit_in_its_units():
    result = doses()
    panels = dict(zip(result.limits, fw.plots.frontier(result).axes, strict=True))
    for name, scale in ("rash", 1000), ("cost", 1):
        chosen = [
            scale * result.path[name][: result.chosen + 1, 2].max(),
            1000 * result.gain.estimate,
        ]
        assert line(panels[name], "The chosen")[0] == pytest.approx(chosen)
        assert line(panels[name], "The limit")[0, 0] == scale * result.limits[name].maximum
        everybody = line(panels[name], "Everybody given =1+1")[0, 0]
        assert everybody == pytest.approx(scale * result.everyone[0][name].upper)


def test_the_frontier_never_doubles_back_and_is_certified_up_to_the_limit():
    bounds = np.array([0, 3, 2, 1, 4, 6, 5, 7]) / 1000
    harm, gain = (np.column_stack([x, x, x]) for x in (bounds, np.arange(8) / 1000))
    limits = {"rash": replace(doses().limits["rash"], maximum=0.005)}
    result = replace(doses(), path={"gain": gain, "rash": harm}, limits=limits, chosen=4, passed=4)
    (axes,) = fw.plots.frontier(result).axes
    np.testing.assert_allclose(line(axes, "Certified"), [[0, 0], [3, 3], [4, 4]])
    np.testing.assert_allclose(line(axes, "Not certified"), [[4, 4], [6, 6], [7, 7]])
    assert axes.get_xlim()[1] < 10  # Treating everybody, far to the right, is only pointed to.


def test_a_figure_shows_itself_in_a_notebook():
    for figure in (fw.plots.frontier(doses()), fw.plots.drivers(nobody())):
        assert figure._repr_png_()[0].startswith(b"\x89PNG")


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
