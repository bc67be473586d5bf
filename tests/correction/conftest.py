import numpy as np
import pytest

from fwpolicy.datasets import simulate


@pytest.fixture(scope="session")
def study():
    return simulate("binary", 4000)


@pytest.fixture(scope="session")
def inverse_chance(study):
    return 1 / np.where(study.treatment, study.propensity, 1 - study.propensity)


@pytest.fixture(scope="session")
def arm_averages():
    """The wrong model: each arm's plain average, whatever the covariates."""

    def predict(treatment, response):
        averages = [response[treatment == arm].mean() for arm in (0, 1)]
        return np.tile(averages, (len(response), 1))

    return predict
