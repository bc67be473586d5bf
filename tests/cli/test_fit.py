import json
from dataclasses import asdict
from io import StringIO
from pathlib import Path

import pandas as pd
import pytest

import fwpolicy as fw
from fwpolicy.cli.folder import NAMES, write_folder
from tests.report.fits import ARMS, MARKUP, doses, nobody, study

ROLES = "fit study.csv --out out --treatment dose --outcome good"
ONE_EVENT = f"{ROLES} --control none --adverse bleed --max-harm 0.1"


@pytest.fixture
def table(command):
    study().to_csv("study.csv", index=False)
    return study()


@pytest.fixture
def no_report(monkeypatch):
    monkeypatch.setattr("fwpolicy.report.page.render", lambda *_: "")


def test_an_untidy_file_gives_the_result_of_the_python_call(command, table):
    table["good"] = [
        ("no", " No", "NO ")[i % 3] if not g else "Yes" for i, g in enumerate(table.good)
    ]
    table.loc[::7, "dose"] = table.dose.replace("none", "None ")
    text = table.to_csv(index=False, sep=";", decimal=",")
    Path("study.csv").write_text(f"Export of 3 May\n\n{text};;;;;;\n", encoding="utf-8-sig")
    run = command(
        f"{ROLES} --control none --adverse bleed,rash --max-harm bleed=0.12 rash=0.13 --json "
        "--max-treated 0.9 --max-cost 1.5",
        *["--cost", f"{ARMS[1]}=1", f"{ARMS[2]}=2", "--covariates", f"{MARKUP}:noise"],
    )
    printed = json.loads(run.out)
    assert printed["estimates"] == {n: asdict(e) for n, e in doses().estimates.items()}
    assert "read 'None' as 'none'" in run.err
    assert sorted(path.name for path in Path("out").iterdir()) == sorted(NAMES)
    assert fw.load("out/result.fwp").gain == doses().gain
    assert pd.read_csv("out/frontier.csv").chosen.argmax() == doses().chosen


def test_a_limit_on_the_share_hurt_alone_can_give_a_tree(command, table, no_report):
    table = study(rows=1500).query("dose != @ARMS[2]").head(1000)
    table.assign(dose=table.dose.map({"none": "no", ARMS[1]: "yes"})).to_csv("study.csv")
    run = command(f"{ROLES} --max-hurt 0.1 --tree-depth 1 --covariates noise", MARKUP)
    result = fw.load("out/result.fwp")
    assert (result.policy.arms, result.policy.columns) == (("no", "yes"), (MARKUP,))
    assert result.harms["hurt"].upper <= 0.1
    assert f"if {MARKUP} is" in run.out
    assert run.out == Path("out/summary.txt").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("limits", "names"),
    [
        ("", []),
        ("--max-treated 0.3", ["treated"]),
        ("--cost 2 --max-cost 1 --max-hurt 0.1", ["hurt", "cost"]),
    ],
)
def test_no_adverse_event_is_needed(command, table, no_report, limits, names):
    run = command(f"{ROLES} --control none {limits} --json --covariates", f"{MARKUP}:noise")
    printed = json.loads(run.out)
    assert list(printed["limits"]) == names
    assert printed["kind"] == "rule"
    assert printed["estimates"]["gain"]["lower"] > 0
    assert fw.load("out/result.fwp").facts.names == {"treatment": "dose", "outcome": "good"}


def test_the_demo_runs_again_in_its_own_folder_only(command, monkeypatch, no_report):
    small = fw.datasets.simulate("ivf", n=1000)
    monkeypatch.setattr("fwpolicy.datasets.simulate", lambda name: small)
    first = command("demo")
    assert "SIMULATED" in first.out
    assert "certifying" in first.err
    assert Path("fwpolicy-demo/frontier.png").read_bytes().startswith(b"\x89PNG")
    assert command("demo")[:2] == first[:2]
    decided = pd.read_csv(StringIO(command("predict fwpolicy-demo fwpolicy-demo/study.csv").out))
    assert (decided.policy_arm == "high").sum() > 100 and not decided.policy_unfamiliar.any()

    Path("study.csv").write_text("mine")
    assert "study.csv exists" in command("demo --out .").err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (ONE_EVENT, "required: --covariates"),
        (f"{ONE_EVENT} --covariates nois", "no column 'nois'. Did you mean 'noise'?"),
        (f"{ONE_EVENT} --covariates noise:dose", "--covariates includes 'dose'"),
        (f"{ONE_EVENT} --covariates rash:noise", "runs backwards"),
        (f"{ONE_EVENT} --covariates noise --adverse rash", "bleed=SHARE rash=SHARE"),
        (f"{ONE_EVENT} --covariates noise --control sham", "--control 'sham' is not among"),
        (f"{ONE_EVENT} --covariates noise --tree-depth 9", "--tree-depth must be"),
        (f"{ONE_EVENT} --covariates noise --encoding klingon", "not a known encoding"),
        (f"{ONE_EVENT} --covariates noise --out study.csv", "is not a folder"),
        (f"{ROLES} --covariates noise --max-hurt 0.1", "reference with --control"),
        (f"{ROLES} --covariates noise --adverse bleed", "--max-harm"),
        (f"{ROLES} --covariates noise --adverse bleed --max-harm 1%", "such as 0.01"),
        (f"{ROLES} --control none --covariates noise --max-hurt 5", "--max-hurt must be"),
        (f"{ONE_EVENT.replace('study', 'absent')} --covariates noise", "absent.csv: No such file"),
    ],
)
def test_a_mistake_gets_a_short_error_and_writes_nothing(command, table, line, message):
    run = command(line)
    assert run.status != 0
    assert message in run.err
    assert run.err.count("\n") <= 2
    assert not run.out
    assert not Path("out").exists()


def test_earlier_output_is_replaced_only_when_asked(command, table, monkeypatch, no_report):
    monkeypatch.setattr("fwpolicy.cli.fit.fit", lambda **_: nobody())
    Path("out").mkdir()
    Path("out/summary.txt").write_text("earlier")
    assert "--overwrite" in command(f"{ONE_EVENT} --covariates noise").err
    assert Path("out/summary.txt").read_text() == "earlier"
    assert command(f"{ONE_EVENT} --covariates noise --overwrite").status == 0
    assert Path("out/summary.txt").read_text(encoding="utf-8").startswith("Treat nobody")


def test_an_interrupted_write_leaves_earlier_output_whole(tmp_path, monkeypatch, no_report):
    def interrupt(*_):
        raise KeyboardInterrupt

    for name in NAMES:
        (tmp_path / name).write_text("earlier")
    monkeypatch.setattr("fwpolicy.io.storage.np.save", lambda *_, **__: interrupt())
    with pytest.raises(KeyboardInterrupt):
        write_folder(tmp_path, nobody(), {})
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"] * len(NAMES)
