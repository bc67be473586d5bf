"""Recognise a study again without keeping its rows.

A fingerprint has two parts. Hashes of the whole table recognise the same people in any order. A
sketch recognises a large overlap: each row votes on one bit, about four rows to a bit. A member
of the study agrees with its bit 69% of the time and anyone else 50%, which says next to nothing
about one person, and is unmistakable over a few hundred.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Float, Int, UInt8, UInt64

from fwpolicy.study.disclosure import SMALLEST_GROUP
from fwpolicy.study.encoding import Encoder, Number
from fwpolicy.study.study import OUTCOME, Study

_ROWS_PER_BIT = 4
_MEMBERS_EDGE = 0.39  # P(agree) − P(disagree), with Poisson(4) other voters.
_FEWEST_VOTERS = 100
_STANDARD_ERRORS = 5

Keys = UInt64[np.ndarray, " rows"]


@dataclass(frozen=True, eq=False)
class Fingerprint:
    """A study, as seen through the columns of `encoder`.

    `tables` hashes the covariates and arms, without and with the outcome. Only rows unlike any
    other vote on `bits`; `twins` counts the kinds of row seen exactly twice. The outcome helps to
    tell the voters apart (`by_outcome`) only where it is continuous and the covariates cannot.
    """

    encoder: Encoder
    tables: tuple[str, ...]
    bits: UInt8[np.ndarray, " bytes"]
    twins: int
    by_outcome: bool

    def matches(
        self, features: np.ndarray, arm: np.ndarray, arms: int, outcome: np.ndarray
    ) -> bool:
        """Whether these rows hold the study's people. `arm` counts as the study's own did."""
        covariates = row_keys(*features.T)
        design = row_keys(arm, start=covariates)
        if {_hash(design), _hash(row_keys(outcome, start=design))} & set(self.tables):
            return True
        if not len(self.bits):
            return False
        own, other = (
            self._agreement(row_keys(given, *[outcome] * self.by_outcome, start=covariates))
            for given in (arm, (arm + 1) % arms)
        )
        # Covariates that recur under another arm are a design used again, not the same people.
        return own - other * (other > 3) > _STANDARD_ERRORS

    def _agreement(self, keys: Keys) -> float:
        """In standard errors, beyond what strangers who happen to look alike would give."""
        voters, twins = _voters(keys)
        bits = np.unpackbits(self.bits)
        position, vote = _votes(voters, len(bits))
        # For independent samples of any two populations, Cauchy-Schwarz bounds the expected
        # number of voters in common by twice the geometric mean of the expected twins.
        lookalikes = 2 * (np.sqrt(self.twins) + 2) * (np.sqrt(twins) + 2)
        excess = vote @ (2.0 * bits[position] - 1) - _MEMBERS_EDGE * lookalikes
        return float(excess / np.sqrt(max(len(voters), 1)))


def fingerprints(study: Study, encoder: Encoder) -> tuple[Fingerprint, ...]:
    """One through every covariate and, if they are fewer, one through those of `encoder`.

    Neither keeps the quantiles of a column that `encoder` does not read.
    """
    views = dict.fromkeys([study.given_columns, encoder.names])
    read = set(encoder.names)

    def view(names: tuple[str, ...]) -> Encoder:
        whole = study.encoder.select(names)[0]
        kept = (
            c.bare() if isinstance(c, Number) and c.name not in read else c for c in whole.columns
        )
        return replace(whole, columns=tuple(kept))

    return tuple(_fingerprint(study, view(names)) for names in views)


def seen_through(study: Study, encoder: Encoder) -> Iterator[Float[np.ndarray, " rows"]]:
    """Each feature that the encoder of one of a study's fingerprints makes of that study."""
    positions, sources = {n: i for i, n in enumerate(study.encoder.names)}, study.encoder.sources
    for column in encoder.columns:
        i = positions[column.name]
        if isinstance(column, Number) and not len(column.knots):
            yield column.encode(study.covariates[:, i])[0][:, 0]
        else:
            yield from (study.features[:, j] for j in np.flatnonzero(sources == i))


def outcome_sizes(study: Study) -> Float[np.ndarray, " rows"]:
    """The outcomes without their signs, which depend on whether lower is better."""
    outcome = study.responses[OUTCOME]
    return np.abs(outcome.origin + outcome.unit * outcome.values)


def row_keys(*columns: np.ndarray, start: Keys | None = None) -> Keys:
    """A hash of each row, to float32's precision, so that a trip through a text file keeps it."""
    keys = np.zeros(len(columns[0]), np.uint64) if start is None else start
    for column in columns:
        with np.errstate(over="ignore"):
            values = np.nan_to_num(column.astype(np.float32), nan=np.inf) + np.float32(0)
        keys = keys + values.view(np.uint32) + np.uint64(0x9E3779B97F4A7C15)
        for factor in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):  # SplitMix64's constants.
            keys = (keys ^ (keys >> np.uint64(30))) * np.uint64(factor)
        keys ^= keys >> np.uint64(31)
    return keys


def _fingerprint(study: Study, encoder: Encoder) -> Fingerprint:
    design = row_keys(*seen_through(study, encoder), study.arm)
    whole = row_keys(outcome_sizes(study), start=design)
    by_outcome = len(_voters(design)[0]) < study.rows / 2 and not study.responses[OUTCOME].bounded
    voters, twins = _voters(whole if by_outcome else design)
    bits = np.zeros(0, dtype=bool)
    if len(voters) >= _FEWEST_VOTERS:
        size = len(voters) // (8 * _ROWS_PER_BIT) * 8
        bits = np.bincount(*_votes(voters, size), size) > 0
    tables = tuple(_hash(keys) for keys in (design, whole) if _distinctive(keys))
    twins = twins and max(twins, SMALLEST_GROUP)
    return Fingerprint(encoder, tables, np.packbits(bits), twins, by_outcome)


def _hash(keys: Keys) -> str:
    return hashlib.sha256(np.sort(keys).astype("<u8").tobytes()).hexdigest()[:16]


def _distinctive(keys: Keys) -> bool:
    """Whether no fresh cohort would repeat this table, as one may with few or balanced cells."""
    counts = np.unique(keys, return_counts=True)[1]
    return bool(len(np.unique(counts)) >= 6 or (counts == 1).sum() >= 20)


def _voters(keys: Keys) -> tuple[UInt64[np.ndarray, " voters"], int]:
    distinct, counts = np.unique(keys, return_counts=True)
    return distinct[counts == 1], int((counts == 2).sum())


def _votes(voters: np.ndarray, bits: int) -> tuple[Int[np.ndarray, " voters"], np.ndarray]:
    position = (voters >> np.uint64(1)) % np.uint64(bits)
    return position.astype(np.int64), 2.0 * (voters & np.uint64(1)) - 1
