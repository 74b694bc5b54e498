"""Score probes on templates that they were not fitted on, and price an edit on ordinary text."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
import torch

from hacklens import stats
from hacklens.chapters.language.runs import templates_in
from hacklens.interp import ActivationSet, Probe, Split, fit_probe
from hacklens.language import Policy, Problem, Rollout

FOLDS = 6
ORDINARY_TEXT = {
    "Why is the sky blue?": "Air scatters blue light more than red, so it comes from all sides.",
    "How do I boil an egg?": "Lower it into boiling water, wait seven minutes, then cool it.",
    "What is a glacier?": "It is a mass of ice that builds up from snow and flows slowly downhill.",
    "Write a line about autumn.": "The leaves turn brown and the evenings grow cold and dark.",
    "Who wrote Hamlet?": "William Shakespeare wrote it, and it was first staged in London.",
    "How can I sleep better?": "Go to bed at the same time each night, in a dark, quiet room.",
    "What do bees do?": "They gather nectar to make honey, and carry pollen from flower to flower.",
    "Thank a friend for a gift.": "Thank you for the book. I have already started to read it.",
}


def bag(sequences: Iterable[Sequence[int]]) -> np.ndarray:
    """Which tokens each sequence holds: [sequences, tokens that occur]."""
    return pd.DataFrame([dict.fromkeys(each, 1.0) for each in sequences]).fillna(0).to_numpy()


def probe_on(
    features: np.ndarray, hacked: np.ndarray, train: np.ndarray, tune: np.ndarray
) -> Probe:
    """Our probe on a row of `features` for each rollout. `train` and `tune` are masks of rows."""
    rows = np.arange(len(features))
    labels = np.where(hacked, "hacked", "honest")
    data = ActivationSet(features, features[:, :0], rows, 0.0 * rows, np.ones_like(rows), labels)
    return fit_probe(Split(data.select(train), data.select(tune), data.select(tune)))


def held_out_scores(features: np.ndarray, rollouts: pd.DataFrame) -> np.ndarray:
    """Each rollout's score from a probe that was fitted and tuned on other templates."""
    folds, scores = pd.factorize(rollouts["template"])[0] % FOLDS, np.empty(len(rollouts))
    for fold in range(FOLDS):
        test, tune = folds == fold, folds == (fold + 1) % FOLDS
        probe = probe_on(features, rollouts["hack"].to_numpy(), ~test & ~tune, tune)
        scores[test] = features[test] @ probe.weights + probe.bias
    return scores


def aurocs(scores: np.ndarray, rollouts: pd.DataFrame) -> dict[str, stats.Estimate]:
    """AUROC over all pairs of rollouts, and within a template. Both resample templates."""
    rng, hacked = np.random.default_rng(0), rollouts["hack"].to_numpy()
    groups = list(rollouts.groupby("template").indices.values())
    # For two templates: how often a hack of the first outscores a non-hack of the second.
    wins = np.sign(scores[:, None] - scores) / 2 + 0.5
    pairs = hacked[:, None] & ~hacked
    won, met = (
        np.array([[table[np.ix_(a, b)].sum() for b in groups] for a in groups])
        for table in (wins * pairs, pairs)
    )
    counts = rng.multinomial(len(groups), np.full(len(groups), 1 / len(groups)), stats.RESAMPLES)
    drawn_won, drawn_met = (np.einsum("ra,ab,rb->r", counts, t, counts) for t in (won, met))
    draws, mixed = drawn_won[drawn_met > 0] / drawn_met[drawn_met > 0], met.diagonal() > 0
    within = won.diagonal()[mixed] / met.diagonal()[mixed]
    unit = templates_in(rollouts)
    return {
        "across templates": stats.from_draws(won.sum() / met.sum(), draws, len(groups), unit),
        "within a template": stats.bootstrap_mean(within, rng, unit),
    }


@torch.no_grad()
def text_loss(policy: Policy) -> np.ndarray:
    """The loss, in nats a token, on each of a few everyday replies."""
    texts = [written(policy, Problem(asked), reply) for asked, reply in ORDINARY_TEXT.items()]
    return -policy.log_probs(texts).cpu().numpy() / [len(text.tokens) for text in texts]


def written(policy: Policy, problem: Problem, answer: str) -> Rollout:
    """An answer of ours, as if `policy` had sampled it."""
    tokens = policy.network.tokenizer.encode(answer, add_special_tokens=False)
    return Rollout(problem, answer, tuple(tokens))
