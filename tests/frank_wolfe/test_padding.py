from hypothesis import given
from hypothesis import strategies as st

from fwpolicy.frank_wolfe import padded_size


@given(st.integers(16, 10**9))
def test_padding_holds_the_rows_and_wastes_under_half(n):
    assert n <= padded_size(n) < 1.5 * n
    assert padded_size(padded_size(n)) == padded_size(n)


def test_sizes_are_few():
    assert {padded_size(n) for n in range(129)} == {16, 24, 32, 48, 64, 96, 128}
