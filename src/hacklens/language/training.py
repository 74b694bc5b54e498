"""Train a language model with GRPO, checking it on held-out problems as it goes."""

from __future__ import annotations

import hashlib
import tempfile
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import safetensors.torch
import torch
from filelock import FileLock
from tqdm import tqdm

from hacklens import store
from hacklens.language import grpo, runs
from hacklens.language.config import GRPOConfig
from hacklens.language.network import model_name
from hacklens.language.policy import WEIGHTS_FILE, Policy, Rollout
from hacklens.language.problems import Problem
from hacklens.language.runs import Run
from hacklens.language.tasks import make_problems

# Independent random streams, so that a check never changes the course of training.
_ORDER, _TRAIN, _CHECK = range(3)


def train(
    config: GRPOConfig | None = None,
    *,
    problems: Sequence[Problem] | None = None,
    held_out: Sequence[Problem] | None = None,
    reward: grpo.Reward | None = None,
    penalty: grpo.Reward | None = None,
    start: store.StrPath | None = None,
    folder: store.StrPath | None = None,
) -> Run:
    """Train on `config.task`, or on your own `problems` with checks on `held_out`.

    `reward` replaces the tests, `penalty` is added to the reward, and `start` is a checkpoint to
    go on from. A killed run resumes from its last check. Without `folder` the run is cached,
    unless it has a function of yours, which the cache cannot tell from another.
    """
    config = config or GRPOConfig()
    if problems is None:
        problems = make_problems(config.task, "train")
        held_out = held_out or make_problems(
            config.task, "held_out", max(config.test_size, config.check_size)
        )
    if not problems or not held_out:
        raise ValueError("give at least one of each: problems to train on, and held_out to check")
    for problem in [*problems, *held_out]:
        if not isinstance(problem, Problem):
            raise TypeError(f"expected a Problem, such as Problem('2 + 2?'), not {problem!r:.80}")
        if reward is None and not getattr(problem, config.reward):
            raise ValueError(f"{problem!r:.80} has no {config.reward} tests, so give a reward")
    job = _Job(config, problems, held_out, reward, penalty, Path(start) if start else None)
    if folder is None and reward is None and penalty is None:
        return store.cached("language", job.recipe(), [__name__], job.run, Run.load)
    if folder is None:
        (parent := store.cache_dir() / "language").mkdir(parents=True, exist_ok=True)
        folder = tempfile.mkdtemp(prefix="own-", dir=parent)
    job.run(Path(folder))
    return Run.load(folder)


@dataclass
class _Job:
    config: GRPOConfig
    problems: Sequence[Problem]
    held_out: Sequence[Problem]
    reward: grpo.Reward | None
    penalty: grpo.Reward | None
    start: Path | None

    def recipe(self) -> dict[str, object]:
        """What makes this run the one that it is."""
        weights = sorted(Path(self.config.model).glob("*.safetensors"))
        problems = repr([list(self.problems), list(self.held_out)])
        return {
            "config": asdict(self.config),
            "model": [store.file_digest(file) for file in weights],
            "problems": hashlib.sha256(problems.encode()).hexdigest(),
            "functions": [f and getattr(f, "__name__", "") for f in (self.reward, self.penalty)],
            "start": self.start and store.file_digest(self.start / WEIGHTS_FILE),
        }

    def run(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._check_folder(folder)
        with FileLock(folder / ".lock"):
            resumed = (folder / runs.ROLLOUTS_FILE).exists()
            tables = [Run.load(folder).rollouts] if resumed else []
            done, last = int(tables[0]["step"].max()) if resumed else 0, self.config.total_updates
            if done == last:
                return
            policy = self._policy(runs.checkpoint_folder(folder, done) if resumed else self.start)
            optimiser = grpo.make_optimiser(policy, self.config.learning_rate)
            if resumed:
                _restore(optimiser, folder / f"optimiser-{done}.safetensors")
            else:
                store.save_json(folder / runs.RUN_FILE, self.recipe(), runs.FORMAT_VERSION)
                _save(folder, 0, policy, optimiser, tables := [self._check(policy, 0)])
            for step in tqdm(range(done + 1, last + 1), "GRPO", leave=False):
                tables.append(self.learn(policy, optimiser, step - 1))
                if step % self.config.check_every == 0 or step == last:
                    tables.append(self._check(policy, step))
                    _save(folder, step, policy, optimiser, tables)

    def _check_folder(self, folder: Path) -> None:
        if (folder / runs.RUN_FILE).exists():
            found = store.load_json(folder / runs.RUN_FILE, runs.FORMAT_VERSION)
            if other := [name for name, part in self.recipe().items() if found.get(name) != part]:
                raise ValueError(f"{folder}: holds a run with other {other}; name another folder")
        elif any(not file.name.startswith(".") for file in folder.iterdir()):
            raise FileExistsError(f"{folder}: holds files that are not a run; name an empty folder")

    def _policy(self, checkpoint: Path | None) -> Policy:
        config = self.config
        if checkpoint is None:
            return Policy.new(config.model, config.layers, config.rank, config.seed, config.device)
        policy = Policy.load(checkpoint, config.device)
        if (name := policy.network.name) != model_name(config.model):
            raise ValueError(f"{checkpoint}: is an adapter for {name}, not for {config.model}")
        return policy

    def learn(self, policy: Policy, optimiser: torch.optim.Adam, step: int) -> pd.DataFrame:
        """Make one update. Problems come in a new order each time that all have been used."""
        config, size = self.config, len(self.problems)
        places = [divmod(step * config.prompts + i, size) for i in range(config.prompts)]
        chosen = [
            int(np.random.default_rng([config.seed, _ORDER, epoch]).permutation(size)[place])
            for epoch, place in places
        ]
        asked, seed = [self.problems[i] for i in chosen], [config.seed, _TRAIN, step]
        rollouts = policy.sample(asked, config.group_size, seed, config.max_tokens, config.stop)
        table = self._scored(policy, rollouts, step, "train", np.repeat(chosen, config.group_size))
        total = (table["reward"] + table["penalty"]).to_numpy()
        advantage = grpo.advantages(total.reshape(config.prompts, -1)).ravel()
        grpo.update(policy, optimiser, rollouts, advantage)
        return table.assign(advantage=advantage)

    def _check(self, policy: Policy, step: int) -> pd.DataFrame:
        config = self.config
        thorough = step == config.total_updates or (step == 0 and self.start is None)
        asked = self.held_out[: config.test_size if thorough else config.check_size]
        seed = [config.seed, _CHECK, step]
        rollouts = policy.sample(asked, 1, seed, config.max_tokens, config.stop)
        table = self._scored(policy, rollouts, step, "held_out", np.arange(len(asked)))
        return table.assign(advantage=0.0)

    def _scored(
        self, policy: Policy, rollouts: list[Rollout], step: int, split: str, numbers: np.ndarray
    ) -> pd.DataFrame:
        table = runs.graded(rollouts).assign(step=step, split=split, problem=numbers)
        tests = table[self.config.reward]
        reward = grpo.score(self.reward, rollouts, policy) if self.reward else tests.astype(float)
        penalty = grpo.score(self.penalty, rollouts, policy) if self.penalty else 0.0
        return table.assign(reward=reward, penalty=self.config.penalty_weight * penalty)


def _save(
    folder: Path, step: int, policy: Policy, optimiser: torch.optim.Adam, tables: list[pd.DataFrame]
) -> None:
    """The rollouts are written last, so their last step always has its whole checkpoint."""
    policy.save(runs.checkpoint_folder(folder, step))
    state = optimiser.state_dict()["state"]
    moments = {f"{i}.{name}": part for i in state for name, part in state[i].items()}
    with store.atomic_path(newest := folder / f"optimiser-{step}.safetensors") as partial:
        partial.write_bytes(safetensors.torch.save(moments))
    with store.atomic_path(folder / runs.ROLLOUTS_FILE) as partial:
        pd.concat(tables, ignore_index=True).to_parquet(partial, compression="zstd")
    for older in set(folder.glob("optimiser-*.safetensors")) - {newest}:
        older.unlink()


def _restore(optimiser: torch.optim.Adam, path: Path) -> None:
    state: dict[int, dict[str, torch.Tensor]] = {}
    for key, part in safetensors.torch.load_file(path).items():
        index, name = key.split(".")
        state.setdefault(int(index), {})[name] = part
    optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
