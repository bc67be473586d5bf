from typing import NamedTuple

import pytest

from fwpolicy.cli import main
from tests.report.fits import doses


class Run(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def command(capsys, monkeypatch, tmp_path):
    """Runs `fwpolicy` in an empty folder, leaving JAX's cache settings alone."""
    monkeypatch.chdir(tmp_path)
    for module in ("fit", "demo"):
        monkeypatch.setattr(f"fwpolicy.cli.{module}.keep_compiled_programs", lambda: None)

    def run(line, *more):
        try:
            status = main([*line.split(), *map(str, more)])
        except SystemExit as stop:
            status = stop.code
        return Run(status, *capsys.readouterr())

    return run


@pytest.fixture
def saved(tmp_path):
    doses().save(tmp_path / "result.fwp")
    return tmp_path / "result.fwp"
