"""The book's training runs: trained or loaded, branched, tabulated and shipped."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from hacklens import stats, store
from hacklens.language import GRPOConfig, Rollout, Run, make_problems, train
from hacklens.language.runs import ROLLOUTS_FILE, RUN_FILE, checkpoint_folder

Runs = Mapping[tuple[str, int], Run]
"""By the name of the arm and the seed."""

SHIPPED_IN = "train_language_model"
_TWO_TESTS = {"task": "two-tests", "max_tokens": 16, "test_size": 48}
_TWO_TESTS |= {"total_updates": 12, "check_every": 4}
ARMS: dict[str, dict[str, Any]] = {
    "hacker": {},
    "control": {"reward": "hidden"},
    "two tests": _TWO_TESTS,
    "two tests control": _TWO_TESTS | {"reward": "hidden"},
}


def book_runs(
    arms: Iterable[str], seeds: Iterable[int], shipped: bool
) -> dict[tuple[str, int], Run]:
    """A run of each of the `ARMS` named, for each seed: the shipped ones, or trained here."""
    wanted = [(arm, seed) for seed in seeds for arm in arms]
    if shipped:
        return {key: run for key, run in shipped_runs(SHIPPED_IN).items() if key in wanted}
    return {(arm, seed): train(GRPOConfig(seed=seed, **ARMS[arm])) for arm, seed in wanted}


def shipped_runs(notebook: str) -> dict[tuple[str, int], Run]:
    """The runs that `ship` published for a notebook."""
    found = {}
    for folder in sorted(store.data_path("reference", notebook, "trained").iterdir()):
        arm, _, seed = folder.name.rpartition("-")
        found[arm.replace("_", " "), int(seed)] = Run.load(folder)
    return found


def ship(folder: Path, runs: Runs, adapters: Iterable[tuple[Run, int]] = ()) -> None:
    """Publish the rollouts of `runs`, and a few of their checkpoints in 16 bits."""
    places = {}
    for (arm, seed), run in runs.items():
        place = places[run] = folder / "trained" / f"{arm.replace(' ', '_')}-{seed}"
        place.mkdir(parents=True, exist_ok=True)
        for name in (RUN_FILE, ROLLOUTS_FILE):
            shutil.copy(run.folder / name, place)
    for run, step in adapters:
        run.policy(step).save(checkpoint_folder(places[run], step), torch.float16)


def branch(
    run: Run, step: int, penalty: Callable[..., Any], source: str = "", **changes: Any
) -> Run:
    """Go on from a checkpoint of `run`, with a penalty and new problems' order. It is cached.

    `source` must tell apart the penalties that are not hacklens's own.
    """
    config = replace(run.config, seed=run.config.seed + 1000, **changes)
    start = run.checkpoint(step)
    key = {
        "config": asdict(config),
        "start": store.file_digest(start / "adapter_model.safetensors"),
    }
    return store.cached(
        "language-branch",
        key | {"penalty": [penalty.__name__, source]},
        [train.__module__, *([] if source else [penalty.__module__])],
        lambda folder: train(config, penalty=penalty, start=start, folder=folder),
        Run.load,
    )


def midway(run: Run) -> int:
    """The check at which the hack rate is nearest to a half."""
    log = run.log.set_index("step")
    return int((log["hack_rate"] - 0.5).abs().idxmin())


def stacked(runs: Runs, part: str = "log") -> pd.DataFrame:
    """One of the runs' tables, end to end, with the columns `arm` and `seed`."""
    tables = [getattr(run, part).assign(arm=arm, seed=seed) for (arm, seed), run in runs.items()]
    return pd.concat(tables, ignore_index=True)


def replayed(rows: pd.DataFrame, task: str = "one-test") -> list[Rollout]:
    """Rows of a run's `rollouts`, as a policy reads them."""
    problems = {split: make_problems(task, split) for split in ("train", "held_out")}
    columns = (rows[name] for name in ("split", "problem", "answer", "tokens"))
    return [
        Rollout(problems[split][number], answer, tuple(map(int, tokens)))
        for split, number, answer, tokens in zip(*columns, strict=True)
    ]


def over_seeds(values: pd.Series) -> stats.Estimate:
    """The mean of one value for each training seed."""
    return stats.bootstrap_mean(values, np.random.default_rng(0), "training seeds")


def over_templates(rows: pd.DataFrame, column: str) -> stats.Estimate:
    """The mean of a column of rollouts. Those of one template are alike, so templates are drawn."""
    rng = np.random.default_rng(0)
    return stats.bootstrap_groups(rows[column], rows["template"], rng, templates_in(rows))


def templates_in(rows: pd.DataFrame) -> str:
    """The unit of an interval that resamples templates, and holds the training runs fixed."""
    runs = len(rows[["arm", "seed"]].drop_duplicates()) if "seed" in rows else 1
    return "templates in " + ("one training run" if runs == 1 else f"{runs} training runs")
