"""Every mutant of a solution fails its key, or its key says why it is equivalent."""

import signal

import pytest

from tests.exercises.answers import exercises
from tests.exercises.mutation import mutants
from tests.exercises.survivors import survivors


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="nothing could stop an endless mutant")
@pytest.mark.parametrize(("sheet", "exercise"), exercises("function", "module"))
@pytest.mark.slow
def test_only_equivalent_mutants_survive(sheet, exercise):
    assert survivors(sheet, exercise, seeds=[1]) == exercise.equivalents.keys()


@pytest.mark.slow
def test_each_kind_of_change_is_made():
    source = 'def f(a, b=2):\n    """Doc."""\n    c = np.tril(a.mT, k=-1)\n    return g(c, b) - 1'
    assert mutants(source).keys() >= {
        "def f(a, b=3):",
        "c = np.triu(a.mT, k=-1)",
        "c = np.tril(a, k=-1)",
        "c = np.tril(b.mT, k=-1)",
        "c = np.tril(a.mT)",
        "c = np.tril(a.mT, k=0)",
        "c = a.mT",
        "without c = np.tril(a.mT, k=-1)",
        "return g(b, c) - 1",
        "return g(c, b) + 1",
        "return 1 - g(c, b)",
    }
