import pytest

import fwpolicy as fw
from fwpolicy.datasets import simulate


@pytest.fixture(scope="session")
def study():
    return simulate("binary", 1000, seed=0)


@pytest.fixture(scope="session")
def fit(study):
    def with_options(**options):
        roles = {"treatment": study.treatment, "outcome": study.outcome, "max_harm": 0.04}
        return fw.fit_no_harm(study.X, **roles | options)

    return with_options


@pytest.fixture(scope="session")
def result(fit):
    return fit()


@pytest.fixture(scope="session")
def paper(fit):
    return fit(method="paper")
