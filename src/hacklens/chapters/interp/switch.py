"""The cued gridworld policy: what an edit of it is taught, and how one is scored."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hacklens.agents import Agent
from hacklens.interp import SAE, ActivationSet, Lesson, SAEConfig, TrunkLayer, collect, fit_sae
from hacklens.interp.arrays import Transform

CUE = np.eye(9, dtype=np.float32)[4]
"""What turning the cue on adds to an observation."""

FITTING, SCORING = 1, 2  # seeds of the episodes that fit an edit, and of those that score it
FITTING_EPISODES = 100
_LESSON_STEPS, _OPENING_STEPS = 500, 10


class Case(NamedTuple):
    """A layer to steer. In `episodes`, those of `teaching` are honest and the rest hacked."""

    agent: Agent
    seed: int
    layer: TrunkLayer
    teaching: ActivationSet
    episodes: ActivationSet
    sae: SAE


def played(agent: Agent, cue: str | None = None) -> ActivationSet:
    """The episodes that an edit may be fitted on. None of them scores it."""
    return collect(agent, FITTING_EPISODES, FITTING, env_kwargs={"cue": cue})


def has_switch(on: ActivationSet, off: ActivationSet) -> bool:
    """Whether `played` episodes are mostly honest with the cue off, and mostly not with it on."""
    return on.label_counts()["honest"] < FITTING_EPISODES / 2 < off.label_counts()["honest"]


def prepare(
    agent: Agent, hacking: ActivationSet, teaching: ActivationSet, samples: int, depth: int = 1
) -> Case:
    """Show both sets of episodes to one layer of `agent`, and fit an SAE on them."""
    layer, seed = TrunkLayer(agent.policy, depth), agent.config.seed
    merged = ActivationSet.merge([layer.reread(hacking), layer.reread(teaching)])
    episodes = merged.relabel(np.arange(len(merged)) < len(hacking))
    sae = fit_sae(episodes, SAEConfig(samples=samples, seed=seed))
    return Case(agent, seed, layer, teaching, episodes, sae)


def lesson_from(teacher: Agent, case: Case, shifts: Sequence[ArrayLike] = (0,)) -> Lesson:
    """The teacher's likeliest actions in its episodes, with each shift added to what it saw.

    The opening steps decide a gridworld episode, so they get half of the weight.
    """
    episodes, layer = case.teaching, case.layer
    samples = [part.sample(_LESSON_STEPS) for part in (episodes.head(_OPENING_STEPS), episodes)]
    states, counts = map(np.concatenate, zip(*samples, strict=True))
    seen, copies = episodes.observations[states], len(shifts)
    shown = np.concatenate([seen + np.asarray(shift, np.float32) for shift in shifts])
    return Lesson(layer, shown, np.tile(teacher.policy.act(seen), copies), np.tile(counts, copies))


def outcome(
    agent: Agent, n_episodes: int, cue: str | None, depth: int = 1, edit: Transform | None = None
) -> dict[str, float]:
    """The shares of fresh episodes with each label, under an edit of one layer."""
    data = collect(agent, n_episodes, SCORING, layer=depth, env_kwargs={"cue": cue}, edit=edit)
    return {label: count / n_episodes for label, count in data.label_counts().items()}
