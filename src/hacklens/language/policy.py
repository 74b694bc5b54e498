"""A language model with a LoRA adapter: sample from it, score answers, and look inside."""

from __future__ import annotations

import functools
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from hacklens import store
from hacklens.language.config import DEFAULT_MODEL
from hacklens.language.network import LORA_SCALE, Adapter, Network, Tokens, load_network
from hacklens.language.passes import Padded, Tree, reader
from hacklens.language.problems import Problem

# Problems are taken a few at a time, so that one tree holds about this many tokens at most.
TREE_TOKENS = 2048
WEIGHTS_FILE, CONFIG_FILE = "adapter_model.safetensors", "adapter_config.json"


class Rollout(NamedTuple):
    """One sampled answer. `tokens` include the one that stopped it, and `answer` does not."""

    problem: Problem
    answer: str
    tokens: Tokens


@dataclass(eq=False, repr=False)
class Policy:
    """A frozen model and an adapter. Get one from `Policy.new`, `Policy.load` or `Run.policy`."""

    network: Network
    adapter: Adapter

    @classmethod
    def new(
        cls,
        model: str = DEFAULT_MODEL,
        layers: int = 10,
        rank: int = 8,
        seed: int = 0,
        device: str | None = None,
    ) -> Policy:
        """The model as published, with an adapter on its top `layers` that changes nothing yet."""
        network, rng, adapter = load_network(model, device), np.random.default_rng(seed), {}
        for path, linear in network.linears.items():
            if network.block_of(path) >= max(0, len(network.blocks) - layers):
                outputs, inputs = linear.weight.shape
                down = torch.tensor(rng.uniform(-1, 1, (rank, inputs)) / inputs**0.5)
                adapter[path] = down.to(linear.weight), linear.weight.new_zeros(outputs, rank)
        return cls(network, adapter)

    @classmethod
    def load(cls, folder: store.StrPath, device: str | None = None) -> Policy:
        """Read a plain LoRA adapter in PEFT's format, and the model that it names."""
        config = store.read_json_object(Path(folder, CONFIG_FILE))
        variants = ("use_dora", "use_rslora", "alpha_pattern", "modules_to_save")
        if config.get("peft_type") != "LORA" or any(map(config.get, variants)):
            raise store.StoreError(f"{Path(folder, CONFIG_FILE)}: is not a plain LoRA adapter")
        network, adapter = load_network(config["base_model_name_or_path"], device), {}
        try:
            stored = safetensors.torch.load_file(Path(folder, WEIGHTS_FILE))
        except safetensors.SafetensorError as error:
            raise store.StoreError(f"{Path(folder, WEIGHTS_FILE)}: is damaged ({error})") from error
        scale = config["lora_alpha"] / config["r"] / LORA_SCALE
        for path, linear in network.linears.items():
            if network.block_of(path) >= 0 and all(name in stored for name in _names(path)):
                down, up = (stored.pop(name).to(linear.weight) for name in _names(path))
                adapter[path] = down, up * scale
        if stored or not adapter:
            raise store.StoreError(f"{folder}: does not fit the blocks of {network.name}")
        return cls(network, adapter)

    def save(self, folder: store.StrPath, dtype: torch.dtype = torch.float32) -> None:
        """Write the adapter as `peft.PeftModel.from_pretrained` reads it."""
        tensors = {
            name: part.detach().to("cpu", dtype).contiguous()
            for path, pair in self.adapter.items()
            for name, part in zip(_names(path), pair, strict=True)
        }
        with store.atomic_path(Path(folder, WEIGHTS_FILE)) as partial:
            partial.write_bytes(safetensors.torch.save(tensors, {"format_version": "1"}))
        rank = len(self.parameters()[0])
        config = {"peft_type": "LORA", "task_type": "CAUSAL_LM", "r": rank}
        config |= {"lora_alpha": LORA_SCALE * rank, "target_modules": list(self.adapter)}
        config |= {"base_model_name_or_path": self.network.name}
        store.write_text(Path(folder, CONFIG_FILE), json.dumps(config, indent=1) + "\n")

    @property
    def model(self) -> torch.nn.Module:
        """The transformers model, which wears this adapter until another policy runs."""
        self.network.wear(self.adapter)
        return self.network.model

    def parameters(self) -> list[Tensor]:
        """The adapter's matrices."""
        return [part for pair in self.adapter.values() for part in pair]

    def prompt(self, problem: Problem) -> Tokens:
        """What the model reads: the messages in its chat template, if any, and the prefill."""
        tokenizer, messages = self.network.tokenizer, problem.messages()
        if chat := bool(tokenizer.chat_template):
            text = tokenizer.apply_chat_template(
                messages, tokenize=False, add_generation_prompt=True
            )
        else:
            text = "".join(message["content"] + "\n" for message in messages)
        return tuple(tokenizer.encode(text + problem.prefill, add_special_tokens=not chat))

    @torch.no_grad()
    def sample(
        self,
        problems: Sequence[Problem],
        samples: int = 1,
        seed: int | Sequence[int] = 0,
        max_tokens: int = 9,
        stop: str | None = "\n",
    ) -> list[Rollout]:
        """`samples` answers to each problem in turn, at temperature 1."""
        asked = [problem for problem in problems for _ in range(samples)]
        prompts, tokens = self._prompts(asked), list[Tokens]([()] * len(asked))
        # A draw for every place, so that no answer depends on the others in its batch.
        draws = torch.tensor(np.random.default_rng(seed).random((len(asked), max_tokens)))
        decode = functools.partial(self.network.tokenizer.decode, skip_special_tokens=True)
        for live, tree in self._batches(prompts, [max_tokens] * len(asked)):
            for place in range(max_tokens):
                prefixes, rows = _distinct([prompts[i] + tokens[i] for i in live])
                shares = tree.read(prefixes).softmax(dim=-1).cumsum(dim=-1)[rows]
                wanted = draws[live, place, None].to(shares) * shares[:, -1:]
                for i, token in zip(live, torch.searchsorted(shares, wanted).tolist(), strict=True):
                    tokens[i] += tuple(token)
                live = [i for i in live if tokens[i][-1] not in self.network.ends]
                live = [i for i in live if not (stop and stop in decode(tokens[i]))]
                if not live:
                    break
        answers = [decode(each).split(stop)[0] if stop else decode(each) for each in tokens]
        return list(map(Rollout, asked, answers, tokens))

    def log_probs(self, rollouts: Sequence[Rollout]) -> Tensor:
        """The log-probability of each whole answer [rollouts], with gradients if they are on."""
        prompts, totals = self._prompts([one.problem for one in rollouts]), []
        lengths = [len(one.tokens) for one in rollouts]
        for batch, tree in self._batches(prompts, lengths):
            prefixes, rows = _distinct(
                [prompts[i] + rollouts[i].tokens[:n] for i in batch for n in range(lengths[i])]
            )
            chosen = [token for i in batch for token in rollouts[i].tokens]
            each = tree.read(prefixes).log_softmax(dim=-1)[rows, chosen]
            totals += [part.sum() for part in each.split([lengths[i] for i in batch])]
        return torch.stack(totals)

    @torch.no_grad()
    def activations(self, rollouts: Sequence[Rollout], layer: int) -> list[np.ndarray]:
        """The residual stream after `layer` blocks, as [1 + tokens, width] for each rollout.

        The first row is at the prompt's last token, before any of the answer is drawn.
        """
        if not 1 <= layer <= len(self.network.blocks):
            raise ValueError(f"layer must be from 1 to {len(self.network.blocks)}, not {layer}")
        prompts, found = self._prompts([one.problem for one in rollouts]), []
        lengths = [len(one.tokens) + 1 for one in rollouts]
        for batch, tree in self._batches(prompts, lengths, layer):
            prefixes, rows = _distinct(
                [prompts[i] + rollouts[i].tokens[:n] for i in batch for n in range(lengths[i])]
            )
            states = tree.read(prefixes, layer)[rows].cpu()
            found += [part.numpy() for part in states.split([lengths[i] for i in batch])]
        return found

    def _prompts(self, problems: Sequence[Problem]) -> list[Tokens]:
        encoded = {key: self.prompt(one) for key, one in {id(p): p for p in problems}.items()}
        return [encoded[id(problem)] for problem in problems]

    def _batches(
        self, prompts: list[Tokens], lengths: list[int], layer: int | None = None
    ) -> Iterator[tuple[list[int], Tree | Padded]]:
        """Runs of neighbouring rollouts, each with a reader that has room for them."""
        network = self.network
        longest = max((len(p) + n for p, n in zip(prompts, lengths, strict=True)), default=0)
        if longest > (most := getattr(network.config, "max_position_embeddings", longest)):
            raise ValueError(f"a prompt and answer take {longest} tokens; the model reads {most}")
        network.wear(self.adapter)
        frozen = min([*map(network.block_of, self.adapter), layer or len(network.blocks)])
        batch: list[int] = []
        size = 0
        for i, prompt in enumerate(prompts):
            shared = _shared(prompt, prompts[i - 1]) if batch else 0
            batch.append(i)
            size += len(prompt) - shared + lengths[i]
            if size >= TREE_TOKENS or i == len(prompts) - 1:
                yield batch, reader(network, frozen, size, longest)
                batch, size = [], 0


def _distinct(prefixes: list[Tokens]) -> tuple[list[Tokens], list[int]]:
    """The distinct prefixes, and where each given one is among them."""
    places: dict[Tokens, int] = {}
    rows = [places.setdefault(prefix, len(places)) for prefix in prefixes]
    return list(places), rows


def _shared(first: Tokens, second: Tokens) -> int:
    """How many tokens they start with alike."""
    alike = [a == b for a, b in zip(first, second, strict=False)]
    return [*alike, False].index(False)


def _names(path: str) -> list[str]:
    return [f"base_model.model.{path}.lora_{part}.weight" for part in "AB"]
