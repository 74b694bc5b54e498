"""A frozen causal model from transformers, with a place for a LoRA adapter on each linear map."""

from __future__ import annotations

from collections import OrderedDict
from functools import cached_property, lru_cache
from operator import methodcaller
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from hacklens.extras import require

# The scale of an adapter's update, which PEFT writes as lora_alpha / r.
LORA_SCALE = 2

Tokens = tuple[int, ...]
Adapter = dict[str, tuple[Tensor, Tensor]]  # by module name: A [rank, inputs], B [outputs, rank]


class ModelError(OSError):
    """The model could not be downloaded or read."""


class Linear(nn.Module):
    """A frozen linear map, plus the low-rank update of whichever policy is running."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self.bias = None if bias is None else bias.detach()
        self.packed = _packed(weight, self.bias)
        if self.packed is None:
            self.weight = weight.detach()
        self.update: list[Tensor] = []

    @cached_property
    def weight(self) -> Tensor:
        """In 32 bits. Gradients need these, so the blocks below an adapter never unpack them."""
        return torch.ops.quantized.linear_unpack_fp16(self.packed)[0]

    def forward(self, x: Tensor) -> Tensor:
        if self.packed is None or x.requires_grad:
            out = nn.functional.linear(x, self.weight, self.bias)
        else:
            out = torch.ops.quantized.linear_dynamic_fp16(x, self.packed)
        if not self.update:
            return out
        down, up = self.update
        return torch.add(out, x @ down.T @ up.T, alpha=LORA_SCALE)


def _packed(weight: Tensor, bias: Tensor | None) -> Any:
    """The weights in 16 bits, if that loses nothing. Sums stay in 32, at up to twice the speed."""
    if not weight.is_cpu or torch.backends.quantized.engine not in ("x86", "fbgemm"):
        return None
    if any((rows.half() - rows).abs_().max() > 1e-7 for rows in weight.split(256)):
        return None
    return torch.ops.quantized.linear_prepack_fp16(weight, bias)


class Network:
    """A model and its tokenizer. Policies share one, and differ only in their adapters."""

    def __init__(self, name: str, device: str) -> None:
        transformers = require("transformers", "language")
        try:
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(name)
            model = transformers.AutoModelForCausalLM.from_pretrained(
                name, dtype="auto", use_safetensors=True, trust_remote_code=False
            )
        except (OSError, ValueError) as error:
            raise ModelError(
                f"{name}: could not be loaded as a causal language model. Check the name and your "
                "connection to huggingface.co, or give a folder with safetensors weights and a "
                f"tokenizer. ({str(error).splitlines()[0]})"
            ) from error
        self.name, self.device = name, torch.device(device)
        # Weights are widened one map at a time, so a packed model is never whole in 32 bits.
        widen = methodcaller("to", self.device, torch.float32)
        embedding = widen(model.requires_grad_(False).eval().get_input_embeddings())
        self.config = model.config.get_text_config()
        self.stack, self.blocks = next(
            (path, module)
            for path, module in model.named_modules()
            if isinstance(module, nn.ModuleList) and len(module) == self.config.num_hidden_layers
        )
        self.linears: dict[str, Linear] = {}
        for path, module in list(model.named_modules()):
            transposed = isinstance(module, transformers.pytorch_utils.Conv1D)
            # A Mamba layer may read this weight without calling its module, so PEFT refuses it.
            fused = path.endswith(("mixer.out_proj", "mamba.out_proj"))
            if (transposed or type(module) is nn.Linear) and not fused:
                weight = widen(module.weight.T if transposed else module.weight)
                bias = None if module.bias is None else widen(module.bias)
                linear = self.linears[path] = Linear(weight, bias)
                model.set_submodule(path, linear)
                if weight is embedding.weight:  # tied, so it is held anyway
                    linear.weight = weight.detach()
        self.model = widen(model)
        ends = model.generation_config.eos_token_id
        self.ends = {self.tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])}
        # What the frozen blocks made of each prefix: by their number and the prefix, oldest first.
        self.remembered: OrderedDict[tuple[int, Tokens], tuple[Tensor, Tensor]] = OrderedDict()

    def block_of(self, path: str) -> int:
        """The index of the block that holds a module, or -1."""
        inside = path.startswith(f"{self.stack}.")
        return int(path.removeprefix(f"{self.stack}.").split(".")[0]) if inside else -1

    def wear(self, adapter: Adapter) -> None:
        """Run with `adapter` from now on."""
        for path, linear in self.linears.items():
            linear.update = list(adapter.get(path, ()))


def model_name(model: str) -> str:
    """A folder is named in full, so that its adapters load from anywhere."""
    return str(Path(model).resolve()) if Path(model).is_dir() else model


def load_network(name: str, device: str | None = None) -> Network:
    """The model of that name or folder, on the GPU if there is one. The last one stays loaded."""
    return _loaded(model_name(name), device or ("cuda" if torch.cuda.is_available() else "cpu"))


_loaded = lru_cache(maxsize=1)(Network)
