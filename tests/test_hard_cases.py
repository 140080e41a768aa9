"""The benchmark's hard cases lie in their ranges, and leave them when a step is broken."""

import numpy as np
import pytest

from benchmarks import hard
from dppca_lit import tuning
from dppca_lit.directions import matrices
from dppca_lit.directions.uncertainty import Model
from dppca_lit.prepare import moments

pytestmark = [
    pytest.mark.filterwarnings("ignore::UserWarning"),  # small tables and codes, on purpose
    pytest.mark.usefixtures("unchecked"),
]


def narrow(noisy, sigma):
    return np.full(len(noisy), 0.04), sigma


# Each kind, its runs, and what to break: scales, cleaning, chance, unknown pairs, tails, sampling.
KINDS = [
    (hard.discrete_columns, 15, (moments, "likely_variances", narrow)),
    (hard.questionnaires, 5, (tuning, "RADIUS", (0.1, *tuning.RADIUS[1:]))),
    (hard.independent_columns, 3, (tuning, "CHANCE", -2.0)),
    (hard.gaps, 10, (matrices, "with_unknown_pairs", lambda model, *_: model)),
    (hard.long_tails, 5, (matrices, "lengthening", lambda seen, _: (seen < 0.1) + 0.5)),
    (hard.populations, 60, (Model, "sampled", lambda model, n: model.over(1e6))),
]


@pytest.mark.parametrize(("kind", "runs", "fault"), KINDS, ids=[each[0].__name__ for each in KINDS])
def test_hard_cases(kind, runs, fault, monkeypatch):
    assert [target.row() for target in kind(runs) if not target.met] == []
    monkeypatch.setattr(*fault)
    assert not all(target.met for target in kind(runs))
