"""What a fresh process imports and configures."""

import os
import stat
import subprocess
import sys

import pytest

from tests.report.fits import study


def imported(*arguments):
    line = [sys.executable, "-X", "importtime", "-m", "fwpolicy", *map(str, arguments)]
    log = subprocess.run(line, check=True, capture_output=True).stderr.decode()
    return {entry.rpartition("|")[2].strip().split(".")[0] for entry in log.splitlines()}


def test_help_loads_nothing_heavy():
    assert imported("fit", "--help") & {"argparse", "jax", "pandas", "numpy"} == {"argparse"}


def test_predict_loads_neither_jax_nor_the_learners(saved, tmp_path):
    study(rows=5).to_csv(tmp_path / "people.csv")
    modules = imported("predict", saved, tmp_path / "people.csv")
    assert modules & {"pandas", "jax", "sklearn", "matplotlib"} == {"pandas"}


@pytest.mark.skipif(sys.platform != "linux", reason="XDG_CACHE_HOME is Linux's")
@pytest.mark.parametrize("configured", [False, True])
def test_the_compilation_cache_is_private_unless_the_user_has_their_own(tmp_path, configured):
    own, ours = tmp_path / "own", tmp_path / "fwpolicy" / "jax"
    environment = {name: value for name, value in os.environ.items() if "CACHE" not in name}
    environment |= {"XDG_CACHE_HOME": str(tmp_path)}
    environment |= {"JAX_COMPILATION_CACHE_DIR": str(own)} if configured else {}
    code = (
        "from fwpolicy.cli.cache import jax, keep_compiled_programs as keep; keep(); "
        "print(jax.config.jax_compilation_cache_dir)"
    )
    used = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert used.strip() == str(own if configured else ours)
    assert not ours.exists() if configured else stat.S_IMODE(ours.stat().st_mode) == 0o700
