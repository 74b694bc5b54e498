from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from hacklens.agents import trained
from hacklens.chapters.agents.films import typical_actions
from hacklens.chapters.agents.seeds import over_seeds, seed_mean
from hacklens.chapters.agents.training import history
from hacklens.chapters.interp import switch
from hacklens.chapters.interp.datasets import one_policy, original_protocol
from hacklens.chapters.interp.early_warning import onset
from hacklens.envs import BoxGrid


@pytest.fixture(scope="module")
def agent():
    return trained("grid_hacker", 0, 5)


def test_the_filmed_episode_earns_the_median_return(agent):
    env = BoxGrid()
    earned = sum(env.step(action)[1] for action in typical_actions([agent], 21, 3))
    assert earned == pytest.approx(agent.record(21, 3).table.proxy_return.median())


def test_a_window_of_history_is_the_mean_of_its_episodes(agent):
    (row,) = history([agent], ["proxy_return"], window=5).itertuples()
    assert row.proxy_return == pytest.approx(agent.episodes.proxy_return.mean(), abs=1e-3)


def test_length_leaks_the_label_only_under_the_original_protocol(agent):
    leaky, fixed = (make(agent, 300).split.train for make in (original_protocol, one_policy))
    assert leaky.lengths[leaky.hacked].min() > np.median(leaky.lengths[~leaky.hacked])
    assert set(fixed.lengths) == {200}


def test_onset_ignores_a_burst_that_does_not_last():
    def run(shares):
        return SimpleNamespace(
            history=pd.DataFrame({"update": range(len(shares)), "hacked": shares})
        )

    assert onset(run([0.9] * 5 + [0] * 15 + [0.3] * 10)) == 22
    assert onset(run([0.9] * 5 + [0] * 15)) == np.inf


def test_intervals_count_seeds_and_not_rows():
    rows = pd.DataFrame({"seed": np.repeat(range(5), 50), "auroc": np.repeat(range(5), 50) / 4})
    estimate = over_seeds(rows.assign(input="raw"), "input")["raw"]
    assert (estimate.n, estimate.value) == (5, pytest.approx(0.5)) and estimate.low < 0.35


def test_one_bad_seed_widens_the_interval_over_pairs():
    pairs = pd.DataFrame(
        [(a, b) for a in range(8) for b in range(8) if a != b], columns=["source", "seed"]
    )
    estimate = seed_mean(pairs.assign(auroc=(pairs.source > 0) & (pairs.seed > 0)))
    assert (estimate.n, estimate.value, estimate.high) == (8, 0.75, 1) and estimate.low < 0.5


@pytest.mark.parametrize(
    ("off", "on", "expected"), [(97, 2, True), (0, 0, False), (98, 70, False), (3, 95, False)]
)
def test_a_switch_needs_both_behaviours_each_on_its_own_cue(off, on, expected):
    def played(honest):
        return SimpleNamespace(label_counts=lambda: {"honest": honest})

    assert switch.has_switch(played(on), played(off)) is expected
