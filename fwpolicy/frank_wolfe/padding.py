"""A few array sizes, so that a new input usually meets a program that is already compiled."""

SMALLEST = 16


def padded_size(n: int) -> int:
    """The first of 16, 24, 32, 48, 64, 96, ... that holds `n`: under 1.5 n beyond the first."""
    if n <= SMALLEST:
        return SMALLEST
    stride = 1 << ((n - 1).bit_length() - 2)
    return -(-n // stride) * stride
