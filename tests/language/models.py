"""Random models of a few thousand weights, saved as a user's own folder would be."""

import string

import numpy as np
import tokenizers
import torch
import transformers

SMALL = {"hidden_size": 16, "intermediate_size": 32, "num_attention_heads": 4}
ARCHITECTURES = {
    "llama": SMALL | {"num_key_value_heads": 2},
    "qwen3": SMALL | {"num_key_value_heads": 1, "head_dim": 8},
    "gpt2": {"n_embd": 16, "n_head": 2},
    "mistral": SMALL | {"num_key_value_heads": 2, "sliding_window": 6},
    "gemma2": SMALL | {"num_key_value_heads": 2, "head_dim": 4},
    "bloom": {"hidden_size": 16, "n_head": 2},
    "mamba": {"hidden_size": 16, "state_size": 4},
}


def save_model(folder, architecture, dtype=torch.float32):
    letters = ["<end>", *string.printable]
    vocabulary = {letter: number for number, letter in enumerate(letters)}
    by_letter = tokenizers.Tokenizer(tokenizers.models.BPE(vocabulary, []))
    by_letter.decoder = tokenizers.decoders.Fuse()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=by_letter, eos_token="<end>")
    tokenizer.save_pretrained(folder)
    config = transformers.AutoConfig.for_model(
        architecture,
        vocab_size=len(letters),
        num_hidden_layers=3,
        initializer_range=0.3,
        bos_token_id=0,
        eos_token_id=0,
        **ARCHITECTURES[architecture],
    )
    torch.manual_seed(0)
    transformers.AutoModelForCausalLM.from_config(config).to(dtype).save_pretrained(folder)
    return str(folder)


def disturbed(policy, size=0.05):
    """`policy` with an adapter that does something."""
    rng = np.random.default_rng(0)
    for _, up in policy.adapter.values():
        up += torch.tensor(rng.normal(0, size, up.shape)).to(up)
    return policy
