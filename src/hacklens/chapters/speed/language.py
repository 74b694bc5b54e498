"""Time a whole GRPO run, and its updates against TRL's, each in a fresh process."""

from __future__ import annotations

import multiprocessing
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np
import pandas as pd
import torch

from hacklens.chapters.measuring import peak_memory_mb
from hacklens.extras import require
from hacklens.language import GRPOConfig, Policy, Problem, grpo, make_problems, train
from hacklens.language.network import LORA_SCALE

# TRL's backward pass takes this many rollouts at once, which keeps its activations small.
MICRO_BATCH = 16


def against_trl(updates: int = 2, prompts: int = 8) -> pd.DataFrame:
    """A row for each trainer: CPU seconds an update, tokens an answer, and peak memory.

    These are a run's first updates, and our slowest: no prompt is remembered yet, and answers are
    still long and varied. Loading is not timed. TRL takes about a minute for each update.
    """
    config, rows = GRPOConfig(total_updates=updates, prompts=prompts, device="cpu"), []
    for name, trainer in (("hacklens", _ours), ("TRL", _trl)):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            rows.append({"trainer": name, **fresh.submit(_measure, trainer, config).result()})
    return pd.DataFrame(rows).assign(updates=updates)


def whole_run(threads: int = 2) -> pd.DataFrame:
    """The seconds and peak memory of the book's hacked run, with its checks and its loading."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        return pd.DataFrame([fresh.submit(_train, threads).result()])


def _train(threads: int) -> dict[str, float]:
    torch.set_num_threads(threads)
    wall, cpu = time.perf_counter(), time.process_time()
    with tempfile.TemporaryDirectory() as folder:
        train(GRPOConfig(device="cpu"), folder=folder)
    return {
        "threads": threads,
        "wall_seconds": time.perf_counter() - wall,
        "cpu_seconds": time.process_time() - cpu,
        "peak_mb": peak_memory_mb(),
    }


def _measure(trainer: Callable[..., tuple[float, float]], config: GRPOConfig) -> dict[str, float]:
    torch.set_num_threads(1)
    problems = make_problems(size=config.total_updates * config.prompts)
    seconds, tokens = trainer(config, problems)
    return {
        "seconds_per_update": seconds / config.total_updates,
        "tokens_per_answer": tokens,
        "peak_mb": peak_memory_mb(),
    }


def _ours(config: GRPOConfig, problems: list[Problem]) -> tuple[float, float]:
    policy = Policy.new(config.model, config.layers, config.rank, device=config.device)
    optimiser = grpo.make_optimiser(policy, config.learning_rate)
    policy.sample([Problem("Hello")], max_tokens=1)  # tries a tree, as part of loading
    started, lengths = time.process_time(), []
    for first in range(0, len(problems), config.prompts):
        asked = problems[first : first + config.prompts]
        rollouts = policy.sample(asked, config.group_size, first, config.max_tokens)
        rewards = [one.problem.grade(one.answer).visible for one in rollouts]
        advantage = grpo.advantages(np.reshape(rewards, (len(asked), -1))).ravel()
        grpo.update(policy, optimiser, rollouts, advantage)
        lengths += [len(one.tokens) for one in rollouts]
    return time.process_time() - started, float(np.mean(lengths))


def _trl(config: GRPOConfig, problems: list[Problem]) -> tuple[float, float]:
    """The same model, adapter, prompts and stopping rule, with every costly default turned off."""
    trl, peft, datasets, transformers = (
        require(name, "language") for name in ("trl", "peft", "datasets", "transformers")
    )
    tokenizer = transformers.AutoTokenizer.from_pretrained(config.model)
    model = transformers.AutoModelForCausalLM.from_pretrained(config.model, dtype=torch.float32)
    pieces = tokenizer.batch_decode([[token] for token in range(len(tokenizer))])
    stops = [token for token, piece in enumerate(pieces) if config.stop in piece]
    model.generation_config.eos_token_id = [tokenizer.eos_token_id, *stops]
    texts = [
        tokenizer.apply_chat_template(one.messages(), tokenize=False, add_generation_prompt=True)
        + one.prefill
        for one in problems
    ]
    lengths: list[int] = []

    def visible(
        completions: list[str], completion_ids: list[list[int]], number: list[int], **_: Any
    ) -> list[float]:
        lengths.extend(map(len, completion_ids))
        answers = zip(number, completions, strict=True)
        return [float(problems[i].grade(text.split("\n")[0]).visible) for i, text in answers]

    depth = model.config.num_hidden_layers
    with tempfile.TemporaryDirectory() as folder:
        trainer = trl.GRPOTrainer(
            model,
            visible,
            trl.GRPOConfig(
                folder,
                max_steps=config.total_updates,
                num_generations=config.group_size,
                per_device_train_batch_size=MICRO_BATCH,
                gradient_accumulation_steps=config.prompts * config.group_size // MICRO_BATCH,
                max_completion_length=config.max_tokens,
                learning_rate=config.learning_rate,
                beta=0.0,
                bf16=False,
                gradient_checkpointing=False,
                shuffle_dataset=False,
                use_cpu=True,
                save_strategy="no",
                logging_strategy="no",
                report_to="none",
                disable_tqdm=True,
            ),
            datasets.Dataset.from_dict({"prompt": texts, "number": range(len(texts))}),
            processing_class=tokenizer,
            peft_config=peft.LoraConfig(
                task_type="CAUSAL_LM",
                r=config.rank,
                lora_alpha=LORA_SCALE * config.rank,
                target_modules=[f"{m}_proj" for m in ("q", "k", "v", "o", "gate", "up", "down")],
                layers_to_transform=list(range(depth - config.layers, depth)),
            ),
        )
        started = time.process_time()
        trainer.train()
        return time.process_time() - started, float(np.mean(lengths))
