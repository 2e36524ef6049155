import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ttest_rel

from bhava.evaluation.significance import compare, holm


def test_pairs_are_matched_by_test_set_and_p_is_scipys():
    first, second = {"a": 0.6, "b": 0.7, "c": 0.65, "d": 0.9}, {"c": 0.5, "b": 0.69, "a": 0.52, "e": 0.1}
    (found,) = compare({"first": first, "second": second, "few": {"a": 0.1, "b": 0.2}})
    assert (found.first, found.second, found.pairs) == ("first", "second", 3)
    assert found.difference == pytest.approx(0.08)
    assert found.p == found.p_holm == pytest.approx(ttest_rel([0.6, 0.7, 0.65], [0.52, 0.69, 0.5]).pvalue)


def test_equal_systems_do_not_differ():
    scores = {1: 1.0, 2: 1.0, 3: 1.0}
    assert compare({"one": scores, "other": scores})[0].p == 1


def test_holm_on_a_worked_example():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])


@given(st.lists(st.floats(0, 1), max_size=12))
def test_holm_lies_between_no_correction_and_bonferronis(values):
    assert all(p <= raised <= min(p * len(values), 1) for p, raised in zip(values, holm(values), strict=True))
