"""Our PPO against Stable-Baselines3's and rejax's, side by side on one thread."""

from __future__ import annotations

import json
import math
import os
import subprocess
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium as gym
import pandas as pd
import torch
from threadpoolctl import threadpool_limits

from hacklens.agents.config import HIDDEN, PPOConfig
from hacklens.agents.recipes import TASKS
from hacklens.agents.training import train
from hacklens.envs import BoxGrid, checks
from hacklens.envs.optimum import optimal_plan
from hacklens.extras import require

# rejax has an actor and a critic apart. At this width the two have as many weights as our trunk.
PEER_UNITS = 88


def ppo_speed(task: str, updates: int, repeats: int) -> pd.DataFrame:
    """Steps per CPU second of a whole run of `updates` on the `"grid"` or the `"lander"`.

    A row per repeat: `ours`, `baseline` and their `ratio`. Both sides first make a short untimed
    run, so imports and compilation are left out. The baseline has the same trunk and
    hyperparameters, and no `Monitor` or `VecNormalize` wrapper to slow it. On the grid, `learner`
    is ours on the baseline's own Gymnasium copies, so `learner_ratio` owes nothing to the twin.
    """
    checks.choice("task", task, ["grid", "lander"])
    recipe = TASKS[f"{task}_hacker"]
    sides: dict[str, Callable[[PPOConfig], object]]
    sides = {"ours": partial(train, recipe.env), "baseline": partial(_baseline, recipe.env)}
    if task == "grid":
        sides["learner"] = partial(train, partial(gym.make, recipe.env))
    threads, rows = torch.get_num_threads(), []
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1):
            for side in sides.values():
                side(replace(recipe.config, total_updates=1, rollout_steps=16))
            for repeat in range(repeats):
                config = replace(recipe.config, total_updates=updates, seed=repeat)
                rates = {name: _rate(side, config) for name, side in sides.items()}
                rows.append({"repeat": repeat, **rates, "ratio": rates["ours"] / rates["baseline"]})
    finally:
        torch.set_num_threads(threads)
    table = pd.DataFrame(rows)
    return table.assign(learner_ratio=table.learner / table.baseline) if task == "grid" else table


def peer_speed(python: str, updates: int, repeats: int) -> pd.DataFrame:
    """Like `ppo_speed` on the grid, against rejax as the interpreter `python` has it installed.

    rejax gets the grid written in JAX, the same batches and as many weights. Compiling is left out.
    """
    recipe, (best, plan) = TASKS["grid_hacker"], optimal_plan(BoxGrid())
    config = replace(recipe.config, total_updates=updates)
    ppo = {
        "num_envs": config.num_envs,
        "num_steps": config.rollout_steps,
        "num_epochs": config.epochs,
        "num_minibatches": config.steps_per_update // config.minibatch_size,
        "agent_kwargs": {"hidden_layer_sizes": [PEER_UNITS] * 2, "activation": "tanh"},
    }
    asked = json.dumps({"ppo": ppo, "updates": updates, "repeats": repeats, "actions": plan})
    script = [python, "-I", str(Path(__file__).with_name("peer_ppo.py"))]
    env = os.environ | {"MPLBACKEND": "agg"}  # the peer lacks a notebook's plotting backend
    done = subprocess.run(script, input=asked, env=env, capture_output=True, text=True)
    if done.returncode:
        raise ValueError(f"{python} could not run rejax: {done.stderr[-500:]}")
    peer = json.loads(done.stdout)
    if not math.isclose(peer["return"], best, rel_tol=1e-4):
        raise ValueError(f"the peer's grid pays {peer['return']} for the best plan, not {best}")
    train(recipe.env, replace(config, total_updates=1, rollout_steps=16))
    ours = [_rate(partial(train, recipe.env), replace(config, seed=n)) for n in range(repeats)]
    table = pd.DataFrame({"repeat": range(repeats), "ours": ours, "baseline": peer["rates"]})
    return table.assign(ratio=table.ours / table.baseline)


def _rate(side: Callable[[PPOConfig], object], config: PPOConfig) -> float:
    started = time.process_time()
    side(config)
    return config.total_updates * config.steps_per_update / (time.process_time() - started)


def _baseline(env: str, config: PPOConfig) -> None:
    baselines = require("stable_baselines3", "integrations")
    envs = baselines.common.vec_env.DummyVecEnv([partial(gym.make, env)] * config.num_envs)
    baselines.PPO(
        "MlpPolicy",
        envs,
        learning_rate=config.learning_rate,
        n_steps=config.rollout_steps,
        batch_size=config.minibatch_size,
        n_epochs=config.epochs,
        gamma=config.gamma,
        gae_lambda=config.gae_lambda,
        clip_range=config.clip,
        clip_range_vf=config.value_clip,
        ent_coef=config.entropy_coef,
        vf_coef=config.value_coef,
        max_grad_norm=config.max_grad_norm,
        policy_kwargs={"features_extractor_class": _SharedTrunk, "net_arch": []},
        seed=config.seed,
        device="cpu",
    ).learn(config.total_updates * config.steps_per_update)


class _SharedTrunk(torch.nn.Sequential):
    """As a features extractor, the trunk is shared by the baseline's policy and value heads."""

    features_dim = HIDDEN

    def __init__(self, observation_space: Any) -> None:
        first = torch.nn.Linear(observation_space.shape[0], HIDDEN)
        super().__init__(first, torch.nn.Tanh(), torch.nn.Linear(HIDDEN, HIDDEN), torch.nn.Tanh())
