"""Time `lax.map` of `learn` over studies of 1,000 rows, beside a loop of `fit`, with its memory."""

import argparse
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import jax

import fwpolicy as fw
from experiments.benchmark.cases import roles
from experiments.markdown import table

_ROWS = 1000


def one_study(name: str, key: jax.Array) -> tuple[fw.Estimate, fw.Estimate]:
    data_key, learn_key = jax.random.split(key)
    study = fw.datasets.simulate(name, _ROWS, key=data_key)
    learned = fw.learn(learn_key, study.X, **roles(study), max_harm=study.max_harm)
    return learned.gain, learned.harm


def one_fit(name: str, seed: int) -> None:
    study = fw.datasets.simulate(name, _ROWS, seed)
    fw.fit(study.X, **roles(study), max_harm=study.max_harm, seed=seed)


def _timed(call: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    found = jax.block_until_ready(call())
    return found, time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenario", default="binary")
    parser.add_argument("--studies", type=int, nargs="+", default=[20, 200])
    parser.add_argument("--batch", type=int, help="studies at once, for a GPU")
    parser.add_argument("--fits", type=int, default=20)
    options, rows = parser.parse_args(), []
    study = partial(one_study, options.scenario)
    mapped = jax.jit(partial(jax.lax.map, study, batch_size=options.batch))
    for count in options.studies:
        keys = jax.random.split(jax.random.key(0), count)
        program, compiling = _timed(lambda keys=keys: mapped.lower(keys).compile())
        seconds = _timed(partial(program, keys))[1]
        memory = f"{program.memory_analysis().temp_size_in_bytes / 2**20:.1f}"
        rows.append(["`lax.map` of `learn`", count, compiling, seconds, memory])
    if options.fits:
        compiling = _timed(partial(one_fit, options.scenario, options.fits))[1]
        seconds = _timed(lambda: [one_fit(options.scenario, s) for s in range(options.fits)])[1]
        rows.append(["a loop of `fit`", options.fits, compiling, seconds, ""])
    header = [
        "entry",
        "studies",
        "compiling (s)",
        "running (s)",
        "a study (s)",
        "working memory (MiB)",
    ]
    cells = [[e, f"{n:,}", f"{c:.1f}", f"{s:.1f}", f"{s / n:.3g}", m] for e, n, c, s, m in rows]
    print(f"On {jax.devices()[0].device_kind}.\n\n{table(header, cells)}")


if __name__ == "__main__":
    main()
