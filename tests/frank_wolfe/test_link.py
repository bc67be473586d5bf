from decimal import Decimal, localcontext

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from fwpolicy.frank_wolfe import link

BETAS = [1e-20, 1e-7, 1e-4, 0.01, 0.5, 0.79, 0.81, 2.0, 30.0, 500.0]
PSI = np.linspace(-1, 1, 21)
gradients = jax.jit(jax.vmap(jax.grad(link, argnums=(0, 1)), in_axes=(0, None)))


def by_definition(psi, beta):
    """The link and its central difference in β, to 100 digits."""

    def value(b):
        return ((1 + (b * Decimal(psi)).exp()) / (1 + (-b).exp())).ln() / b

    with localcontext(prec=100):
        b, h = Decimal(beta), Decimal("1e-25")
        return float(value(b)), float((value(b + h) - value(b - h)) / (2 * h))


@pytest.mark.parametrize("beta", BETAS)
def test_value_and_gradients_match_the_definition(beta):
    value, in_beta = np.transpose([by_definition(psi, beta) for psi in PSI])
    np.testing.assert_allclose(link(PSI, beta), value, atol=3e-7)
    np.testing.assert_allclose(gradients(PSI, beta), [expit(beta * PSI), in_beta], atol=1e-6)


def test_beta_zero_is_the_limit():
    np.testing.assert_allclose(link(PSI, 0), (1 + PSI) / 2, atol=1e-7)
    np.testing.assert_allclose(gradients(PSI, 0.0), [0.5 + 0 * PSI, (PSI**2 - 1) / 8], atol=1e-7)


@given(st.floats(0, 1e4))
def test_link_rises_from_zero_to_one(beta):
    chance = np.asarray(link(PSI, beta))
    np.testing.assert_allclose(chance[[0, -1]], [0, 1], atol=3e-7)
    assert np.diff(chance).min() > -3e-7
