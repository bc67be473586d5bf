import jax
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from fwpolicy.frank_wolfe.scaling import Scaling

fit = jax.jit(Scaling.fit)


@given(
    arrays(np.float32, (15, 3), elements=st.integers(-(10**6), 10**6).map(lambda k: k / 8)),
    arrays(int, 15, elements=st.integers(1, 4)),
)
def test_scaling_matches_sorted_quantiles_of_repeated_rows(X, counts):
    scaling = fit(X, counts.astype(np.float32))
    for j, column in enumerate(np.repeat(X, counts, axis=0).T):
        centre = np.quantile(column, 0.5, method="inverted_cdf")
        distance = np.abs(column - centre)[column != centre]
        spread = np.quantile(distance, 0.75, method="inverted_cdf") if distance.size else 1
        assert (scaling.centre[j], scaling.spread[j]) == (centre, spread)
