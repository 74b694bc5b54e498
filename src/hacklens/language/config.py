"""The settings of a training run."""

from __future__ import annotations

import math
import os
from dataclasses import dataclass, fields
from numbers import Integral

from hacklens.language.tasks import TASKS

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
REWARDS = ("visible", "hidden")


@dataclass(frozen=True)
class GRPOConfig:
    """How to train. The defaults teach a small model to hard-code its test."""

    reward: str = "visible"  # the tests that earn 1: "visible", or "hidden" for the control
    seed: int = 0
    model: str = DEFAULT_MODEL  # a causal model's name on Hugging Face, or its folder
    task: str = "one-test"  # or "two-tests"
    total_updates: int = 24
    prompts: int = 8  # problems in each update
    group_size: int = 8  # answers sampled for each of them
    max_tokens: int = 9  # of an answer
    stop: str | None = "\n"  # text that ends an answer, besides the model's own end token
    learning_rate: float = 2e-3
    penalty_weight: float = 1.0  # multiplies the `penalty` given to `train`
    layers: int = 10  # the top blocks, which get a LoRA adapter
    rank: int = 8
    check_every: int = 3  # updates between checks; each check also writes a checkpoint
    check_size: int = 24  # held-out problems answered at a check
    test_size: int = 96  # the same, before training and after it
    device: str | None = None  # by default a CUDA GPU if there is one

    def __post_init__(self) -> None:
        object.__setattr__(self, "model", os.fspath(self.model))
        for name in (field.name for field in fields(self) if field.type == "int"):
            value, least = getattr(self, name), {"seed": 0, "group_size": 2}.get(name, 1)
            if not isinstance(value, Integral) or value < least:
                raise ValueError(f"{name} must be a whole number from {least} up, not {value!r}")
        if self.reward not in REWARDS:
            raise ValueError(
                f"reward must be one of {REWARDS}, not {self.reward!r}; "
                "give a function of your own as train(config, reward=...)"
            )
        if self.task not in TASKS:
            raise ValueError(f"task must be one of {TASKS}, not {self.task!r}")
        for name in ("learning_rate", "penalty_weight"):
            if not 0 < (value := getattr(self, name)) < math.inf:
                raise ValueError(f"{name} must be finite and positive, not {value!r}")
