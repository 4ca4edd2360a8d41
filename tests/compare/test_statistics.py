import random

import pytest

from daypack.statistics import Pair, PointEstimate, agreement, clustered_mean, paired_difference, proportion


def test_a_proportion_has_wilsons_interval():
    estimate = proportion(8, 10)
    assert (estimate.value, estimate.low, estimate.high) == pytest.approx((0.8, 0.4902, 0.9433), abs=1e-4)
    assert (proportion(0, 3).low, proportion(3, 3).high) == (0, 1)


def test_nothing_gives_no_estimate_and_one_cluster_no_interval():
    assert proportion(0, 0) is paired_difference([]) is agreement([]) is None
    assert paired_difference([Pair("a", 1, 0), Pair("a", 0, 0)]) == PointEstimate(value=0.5)


def test_repeating_units_within_their_clusters_does_not_narrow_the_interval():
    units = [(f"session {number}", number % 3) for number in range(12)]
    assert clustered_mean(units * 50) == clustered_mean(units)


def test_pairing_removes_what_the_conditions_share():
    difference = paired_difference(Pair(str(number), 100 * number + 1, 100 * number) for number in range(10))
    assert difference == PointEstimate(value=1, low=1, high=1) and difference.excludes_zero


def test_the_interval_does_not_depend_on_order():
    units = [(str(number % 7), number**2 % 11) for number in range(40)]
    assert clustered_mean(units) == clustered_mean(reversed(units))


def test_the_interval_covers_the_truth_about_as_often_as_it_says():
    chance = random.Random(1)
    samples = ([(str(number), chance.gauss(0, 1)) for number in range(18)] for _ in range(150))
    assert 0.87 <= sum(not clustered_mean(sample).excludes_zero for sample in samples) / 150 <= 0.99


def test_agreement_is_corrected_for_chance():
    found = agreement([("y", "y")] * 20 + [("y", "n")] * 5 + [("n", "y")] * 10 + [("n", "n")] * 15)
    assert (found.items, found.observed.value, found.kappa) == pytest.approx((50, 0.7, 0.4))
    assert agreement([("y", "y")] * 3).kappa is None
