"""Sharded rows. The solver only sums over rows, so the compiler can place its all-reduces."""

from collections.abc import Callable
from typing import Any

import jax
from jax.sharding import NamedSharding, PartitionSpec


def with_automatic_sharding(function: Callable[..., Any], *arrays: Any) -> Any:
    """`function(*arrays)`, with the results replicated if a mesh has explicit axes.

    Explicit axes, the default of `jax.make_mesh`, would need a layout named at every product.
    """
    meshes = (jax.typeof(array).sharding.mesh for array in jax.tree.leaves(arrays))
    mesh = next((mesh for mesh in meshes if mesh.explicit_axes), None)
    if mesh is None:
        return function(*arrays)
    replicated = NamedSharding(mesh, PartitionSpec())
    return jax.sharding.auto_axes(function, out_sharding=replicated)(*arrays)
