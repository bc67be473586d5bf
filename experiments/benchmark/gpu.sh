#!/usr/bin/env bash
# On a machine with a GPU and a CUDA build of JAX: the GPU tests, then the benchmarks.
set -euo pipefail
cd "$(dirname "$0")/../.."
python -c 'import jax; assert jax.default_backend() == "gpu", "JAX finds no GPU"'
export XLA_PYTHON_CLIENT_PREALLOCATE=false
python -m pytest tests/api/test_gpu.py
python -m experiments.benchmark.solver --large
python -m experiments.benchmark.monte_carlo --studies 10000 --batch 500 --fits 0
python -m experiments.benchmark
