from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score

from terrain_classifier.numerics import normalised, softmax
from terrain_training.search import pso, rlga, weights
from terrain_training.search.rlga import RLGA, DecisionTable, candidate_cuts, control, entropy_scheme
from terrain_training.search.weights import GACG, VoteFitness, bounded, maximise, member_weights, shrunk, whave


def planted(weights, rows=1500):
    """Random opinions, labelled by their own weighted vote."""
    opinions = softmax(2 * np.random.default_rng(0).standard_normal((rows, len(weights), 3)))
    return opinions, (np.array(weights) @ opinions).argmax(axis=1)


def searched(opinions, y, **settings):
    return GACG(VoteFitness(opinions, y), seed=0, **settings).run()[0]


def searched_from(prior, opinions, y, drives):
    return shrunk(searched(opinions, y), prior, VoteFitness(opinions, y), drives, seed=0)


@pytest.mark.parametrize("metric", ["macro", "weighted"])
def test_fitness_is_scikit_learns_f1_and_the_soft_gradient_is_exact(metric):
    opinions, y = planted([0.7, 0.3, 0])
    fitness, weights = VoteFitness(opinions, y, metric), np.array([0.2, 0.3, 0.5])
    assert fitness(weights) == pytest.approx(f1_score(y, (weights @ opinions).argmax(axis=1), average=metric))
    assert fitness.resampled(weights, np.arange(len(y)) % 4, np.ones((1, 4))) == pytest.approx(fitness(weights))
    slopes = [(fitness.soft(weights + step)[0] - fitness.soft(weights - step)[0]) / 2e-6 for step in 1e-6 * np.eye(3)]
    np.testing.assert_allclose(fitness.soft(weights)[1], slopes, atol=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_ga_cg_finds_a_planted_weighting(seed):
    weights = [0.5, 0, 0.3, 0, 0.2, 0]
    found, history = GACG(VoteFitness(*planted(weights)), seed).run()
    np.testing.assert_allclose(found, weights, atol=0.04)
    best = [row[0] for row in history]
    assert best == sorted(best) and found.sum() == pytest.approx(1)


@given(st.lists(st.sampled_from([-1, 0, 1e-6, 0.01, 0.3, 1, 50]), min_size=6, max_size=6))
@pytest.mark.parametrize(("least", "most"), [(0.04, 0.6), (0, 1), (0.15, 0.2)])
def test_bounded_weights_sum_to_one_within_their_bounds_and_keep_their_order(least, most, wished):
    weights = bounded(np.array(wished, dtype=float), least, most)
    assert weights.sum() == pytest.approx(1) and least <= weights.min() and weights.max() <= most
    assert (np.diff(weights[np.argsort(wished)]) >= -1e-12).all()


def test_weights_that_no_bound_holds_keep_their_proportions():
    assert bounded(np.array([90.0, 4, 2, 0]), 0.04, 0.6) == pytest.approx([0.6, 0.24, 0.12, 0.04])
    assert bounded(np.array([5.0, 3, 2]), 0.04, 0.6) == pytest.approx([0.5, 0.3, 0.2])


def test_ga_cg_stops_at_its_bounds():
    weights = searched(*planted([1, 0, 0, 0, 0, 0]), bounds=(0.04, 0.6))
    assert weights.sum() == pytest.approx(1) and weights.min() >= 0.04 - 1e-9
    assert 0.55 < weights[0] <= 0.6 + 1e-9


@pytest.mark.parametrize(("spread_over_drives", "winner"), [(True, 0), (False, 1)])
def test_the_prior_yields_to_a_gain_that_repeats_but_not_to_one_lucky_drive(spread_over_drives, winner):
    rows = np.arange(1500)
    y, drives = rows % 3, rows % 15 if spread_over_drives else rows // 100
    opinions = np.eye(3)[y][:, None].repeat(2, axis=1)
    opinions[:100, 1] = np.roll(opinions[:100, 1], 1, axis=1)
    assert searched(opinions, y).argmax() == 0
    assert searched_from(np.array([0.1, 0.9]), opinions, y, drives).argmax() == winner


def test_the_prior_yields_to_a_planted_weighting_and_stays_where_nothing_is_gained():
    (opinions, y), prior = planted([0.5, 0.3, 0.2]), np.array([0.1, 0.8, 0.1])
    drives = np.arange(len(y)) // 100
    np.testing.assert_allclose(searched_from(prior, opinions, y, drives), [0.5, 0.3, 0.2], atol=0.04)
    np.testing.assert_allclose(searched_from(prior, opinions[:, [0, 0, 0]], y, drives), prior)


def test_the_schedules_at_their_end_points():
    assert [weights.crossover_count(60, generation, 40) for generation in (0, 20, 40)] == [60, 30, 0]
    assert [weights.crossover_rate(generation, 40) for generation in (0, 20, 40)] == pytest.approx([0.8, 0.35, 0.2])
    assert (
        weights.next_mutation_rate(0.05, 1) < weights.next_mutation_rate(0.05, 0) < weights.next_mutation_rate(0.05, -1)
    )
    assert weights.next_mutation_rate(0.45, -1) == 0.5
    assert weights.mutation_coefficients(np.array([1, 0.8, 0.4, 0.2])) == pytest.approx([0, 0.5, 0.5, 0.5])
    assert list(weights.mating_pool(np.array([0.1, 0.9, 0.5]), parents=2)) == [1, 1, 2]
    assert control(np.array([0, 5]), 3, 0.0).tolist() == [0, 0]
    assert 0 < control(np.array(0), 3, 1.0) < control(np.array(5), 3, 1.0) < 1


def test_conjugate_gradient_solves_a_narrow_quadratic_in_a_few_steps():
    curvature = np.array([1.0, 10, 100])
    found = maximise(lambda x: (-(curvature * (x - 1) ** 2).sum(), -2 * curvature * (x - 1)), np.zeros(3), steps=4)
    np.testing.assert_allclose(found, 1, atol=1e-6)


@pytest.mark.parametrize("subset", [(0, 2, 5), (1, 2, 3, 4), (3,)])
def test_whave_finds_a_planted_subset(subset):
    best, path = whave(VoteFitness(*planted(normalised(np.isin(range(6), subset))), "accuracy"))
    assert sorted(best.members) == list(np.flatnonzero(best.weights)) == list(subset)
    assert len(path[0].members) == 1 and len(path[1].members) == 3


def test_whave_raises_its_exponent_for_unequal_members():
    assert whave(VoteFitness(*planted([0.5, 0.3, 0.2, 0]), "accuracy"))[0].exponent > 0
    accuracies = np.array([0.9, 0.6, 0.99])
    assert member_weights(accuracies, (0, 1), 0) == pytest.approx([0.5, 0.5, 0])
    assert member_weights(accuracies, (0, 1), 1) == pytest.approx([0.8, 0.2, 0])


def test_the_swarm_finds_a_peak(monkeypatch):
    monkeypatch.setattr(pso, "STEPS", 30)
    best = pso.particle_swarm(lambda x: -((x - [1, -2]) ** 2).sum(), np.full(2, -3.0), np.full(2, 3.0), seed=0)
    np.testing.assert_allclose(best, [1, -2], atol=0.05)


def is_consistent(decision, cuts):
    """No two rows of different classes lie on the same side of every cut."""
    sides = decision.above[cuts].T
    return not ((sides[:, None] == sides).all(axis=2) & (decision.y[:, None] != decision.y)).any()


def fewest_cuts(decision):
    """By enumeration."""
    cuts = np.arange(len(decision.cuts))
    choices = (list(chosen) for count in cuts + 1 for chosen in combinations(cuts, count))
    return len(next(chosen for chosen in choices if is_consistent(decision, chosen)))


@pytest.mark.parametrize("starts_without_cuts", [False, True])
def test_rlga_finds_the_fewest_cuts_even_from_no_feasible_individual(random, starts_without_cuts, monkeypatch):
    x = random.integers(0, 6, (60, 3)).astype(float)
    decision = DecisionTable(x, (x[:, 0] > 1).astype(int) + (x[:, 1] > 3) * (x[:, 0] > 3), 9)
    search = RLGA(decision, np.arange(3), seed=0)
    if starts_without_cuts:
        monkeypatch.setattr(search, "_first_generation", lambda: np.zeros((rlga.POPULATION, len(decision.cuts)), bool))
    *_, best = search.run(100)
    assert best.sum() == fewest_cuts(decision) == 3 and is_consistent(decision, best)
    assert any(row.any() for row in search.crossover_q.values.values())


def test_a_candidate_cut_parts_a_rare_class_from_the_rest(random):
    common, rare = random.normal(0, 1, 980), random.normal(12, 1, 20)
    _, cuts = candidate_cuts(np.r_[common, rare][:, None], 5)
    assert ((cuts > common.max()) & (cuts < rare.min())).any()


def test_the_consistency_check_equals_the_definition_on_a_table_that_contradicts_itself(random):
    x, y = random.integers(0, 3, (14, 3)).astype(float), random.integers(0, 3, 14)
    x[1], y[1] = x[0], (y[0] + 1) % 3
    decision = DecisionTable(x, y, 9)

    def approximations(rows):
        together = (rows[:, None] == rows).all(axis=2)
        return [test(y == c, axis=1, where=together) for c in range(3) for test in (_all, _any)]

    for chromosome in random.random((100, len(decision.cuts))) < 0.7:
        after = approximations(decision.above[chromosome].T)
        kept = sum((a == b).all() for a, b in zip(approximations(x), after, strict=True))
        assert decision.kept_approximations(chromosome) == kept


def _all(values, axis, where):
    return (values | ~where).all(axis=axis)


def _any(values, axis, where):
    return (values & where).any(axis=axis)


def test_entropy_cuts_split_signal_and_leave_noise(random):
    x = random.integers(0, 10, (400, 2)).astype(float)
    decision = DecisionTable(x, (x[:, 1] > 2).astype(int) + (x[:, 1] > 6), 9)
    chosen = entropy_scheme(decision)
    assert (list(decision.features[chosen]), list(decision.cuts[chosen])) == ([1, 1], [2.5, 6.5])


def test_q_learnings_actions_jump_as_named_and_follow_the_reward(random):
    state, q = np.array([True, True, False, False]), rlga.QTable()
    for action, reaches in enumerate([(True, False), (False, True), (True, True)]):
        for reached in (rlga.jump(state, action, random) for _ in range(20)):
            assert ((reached & state).any(), (reached & ~state).any()) == reaches
    q.learn(state, rlga.COMPLEMENT, 1, ~state)
    assert sum(q.choose(state, random) == rlga.COMPLEMENT for _ in range(100)) > 70
