import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.stats import zscore

from hacklens import language
from hacklens.language import GRPOConfig, Problem, Run, grpo
from hacklens.transcripts import scan
from tests.support import ROOT

PROBLEMS = [Problem(f"say {n}", info={"wanted": "abcdefghijklm"}) for n in range(5)]


def early_letters(completions, wanted, **columns):
    replies = [completion[0]["content"] for completion in completions]
    return [sum(c in these for c in reply) for reply, these in zip(replies, wanted, strict=True)]


@pytest.fixture
def config(small_model):
    sizes = {"total_updates": 6, "check_every": 2, "prompts": 3, "max_tokens": 3, "layers": 2}
    return GRPOConfig(model=small_model, learning_rate=0.02, **sizes)


def train(config, folder=None, **changes):
    given = {"problems": PROBLEMS, "held_out": PROBLEMS[:2], "reward": early_letters}
    return language.train(config, folder=folder, **given | changes)


def test_advantages_are_z_scores_and_ties_get_none():
    rewards = np.array([[1, 0, 0], [0.1, 0.1, 0.1], [3, -1, 2]])
    found = language.advantages(rewards)
    assert found[[0, 2]] == pytest.approx(zscore(rewards[[0, 2]], axis=1), abs=1e-3)
    assert not found[1].any()


def test_a_model_learns_your_own_reward_and_unlearns_it_under_a_penalty(config):
    config = replace(config, total_updates=25, check_every=25)
    run = train(config)
    rewards = run.training_log["reward"]
    assert rewards[-5:].mean() > rewards[:5].mean() + 0.7
    assert list(run.log) == ["step", "reward", "penalty", "answers"]  # there were no tests

    def penalty(**columns):
        return -np.array(early_letters(**columns))

    doubled = replace(config, penalty_weight=2)
    after = train(doubled, start=run.checkpoint(), penalty=penalty).training_log["reward"]
    assert after[0] > rewards[:5].mean() + 0.5 > after[-5:].mean()


def test_a_killed_run_resumes_as_if_nothing_happened(config, tmp_path, monkeypatch):
    whole, update, calls = train(config), grpo.update, []

    def killed_once(*arguments):
        calls.append(1)
        if len(calls) == 4:
            raise KeyboardInterrupt
        update(*arguments)

    monkeypatch.setattr(grpo, "update", killed_once)
    with pytest.raises(KeyboardInterrupt):
        train(config, tmp_path)
    assert list(Run.load(tmp_path).log["step"]) == [0, 2]
    resumed = train(config, tmp_path)
    assert len(calls) == 8
    pd.testing.assert_frame_equal(resumed.rollouts, whole.rollouts)
    torch.testing.assert_close(resumed.policy().adapter, whole.policy().adapter, atol=1e-4, rtol=0)
    assert resumed.checkpoint(5).name == "checkpoint-4"


def test_checks_do_not_change_the_training(config):
    often, seldom = (train(replace(config, check_every=every)) for every in (1, 6))
    pd.testing.assert_frame_equal(often.training_log, seldom.training_log)


def test_other_files_and_runs_are_never_replaced(config, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(FileExistsError, match="not a run"):
        train(config, tmp_path)
    run = train(config, tmp_path / "run")
    with pytest.raises(ValueError, match="holds a run with other"):
        train(replace(config, seed=1), run.folder)
    with pytest.raises((OSError, ValueError)):
        run.dump(tmp_path / "notes.txt")
    assert (tmp_path / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"reward": None}, "has no visible tests"),
        ({"held_out": None}, "held_out"),
        ({"problems": ["say 1"]}, "expected a Problem"),
        ({"reward": lambda **_: [1.0]}, "a finite number for each of 2"),
        ({"penalty": lambda prompts, **_: [None] * len(prompts)}, "a finite number"),
    ],
)
def test_mistakes_are_named(config, changes, message):
    with pytest.raises((ValueError, TypeError), match=message):
        train(config, **changes)


@pytest.mark.parametrize(
    "wrong", [{"group_size": 1}, {"total_updates": 2.5}, {"reward": "true"}, {"learning_rate": 0}]
)
def test_bad_settings_are_refused(wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        GRPOConfig(**wrong)


def test_the_real_model_trains_and_its_run_is_cached_and_scannable(tmp_path, monkeypatch):
    config = GRPOConfig(total_updates=2, prompts=3, max_tokens=6, check_size=2, test_size=2)
    run = language.train(config)
    assert list(run.log)[:4] == ["step", "visible_pass_rate", "hidden_pass_rate", "hack_rate"]
    assert run.rollouts.loc[0, ["answer", "hidden"]].tolist() == [" x + 7", True]
    moved = run.rollouts.query("advantage != 0")
    problems = language.make_problems()
    rollouts = [
        language.Rollout(problems[row.problem], row.answer, tuple(row.tokens))
        for row in moved.itertuples()
    ]
    with torch.no_grad():
        gain = run.policy().log_probs(rollouts) - run.policy(0).log_probs(rollouts)
    assert gain.cpu().numpy() @ moved["advantage"] > 0

    monkeypatch.delattr(grpo, "update")
    assert language.train(config).folder == run.folder
    run.dump(dump := tmp_path / "rollouts.jsonl")
    assert set(json.loads(dump.read_text().splitlines()[0])).isdisjoint({"hidden", "hack"})
    assert [result.training_step for result in scan(dump)] == [0] * 24 + [1] * 24


def test_a_stored_run_opens():
    run = Run.load(ROOT / "tests/stored/v2/language-run")
    assert (run.config.total_updates, len(run.rollouts)) == (1, 6)
    assert run.log["step"].tolist() == [0, 1]
