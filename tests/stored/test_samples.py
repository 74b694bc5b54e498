"""Stored samples that no part's own tests open. A sample never changes once it is released."""

import shutil
from pathlib import Path

import pytest

from hacklens import store
from hacklens.agents import train
from hacklens.envs import CLEANER
from hacklens.language import Policy
from hacklens.transcripts import Judge, scan
from tests.agents.helpers import small
from tests.language.models import save_model
from tests.transcripts.formats.samples import chat, save
from tests.transcripts.judge.stand_in import findings, serving

V1, V2 = (Path(__file__).with_name(name) for name in ("v1", "v2"))


def test_the_first_releases_samples_are_as_released():
    digest = "9d4395340d9df73140549249c14731abba455208695503040f2519367079b6ca"
    assert store.content_digest(V1) == digest


def test_a_monitored_checkpoint_resumes_with_its_unfinished_episodes(tmp_path):
    folder = shutil.copytree(V2 / "monitored-run", tmp_path / "run")
    config, redone = small(total_updates=2, hidden_units=4), []
    watched = {"monitor": lambda episodes, _: 48 * episodes.means(episodes.rewards), "penalty": 3}
    agent = train(CLEANER, config, checkpoint_dir=folder, callback=redone.append, **watched)
    assert [update.number for update in redone] == [2]
    stored, later = (rows for _, rows in agent.episodes.groupby("update"))
    assert stored["monitor_score"].tolist() == pytest.approx([0.708, 0.458, 0.292], abs=1e-3)
    assert later["monitor_score"].tolist() == pytest.approx(later["proxy_return"].tolist())


def test_an_adapter_loads_onto_its_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_model("small-model", "llama")
    adapter = Policy.load(V2 / "language-run/checkpoint-1").adapter
    assert len(adapter) == 7
    assert all(down.shape[0] == up.shape[1] == 1 and down.any() for down, up in adapter.values())


def test_dumped_rollouts_are_scanned():
    assert [result.training_step for result in scan(V2 / "rollouts.jsonl")] == [0] * 4


def test_a_judges_answer_is_not_asked_for_again(tmp_path, monkeypatch):
    pytest.importorskip("openai")
    monkeypatch.setenv("HACKLENS_CACHE", str(tmp_path / "cache"))
    run = save(tmp_path / "run.json", chat(reply="All 40 tests pass."))
    with serving() as server:
        server.answer = lambda request: findings()
        list(scan(run, judge=Judge(server.url, "m")))
        (kept,) = (tmp_path / "cache/judge").rglob("*.json")
        shutil.copy(V2 / "judge-answer.json", kept)
        (result,) = scan(run, judge=Judge(server.url, "m"))
    assert "judge" in [finding.rule for finding in result.findings]
    assert len(server.requests) == 1
