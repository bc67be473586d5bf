"""`learn`: the whole method as one pure JAX function. It imports neither pandas nor a Study."""
