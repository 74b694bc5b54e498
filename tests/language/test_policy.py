import json

import numpy as np
import peft
import pytest
import torch
import transformers
from scipy.stats import chisquare

from hacklens import store
from hacklens.language import ModelError, Policy, Problem, make_problems, passes, policy
from tests.language.models import ARCHITECTURES, disturbed, save_model

PROBLEMS = [Problem("add one"), Problem("add two", prefill="x"), Problem("add one", prefill="a")]
TREES = {"llama", "qwen3", "gpt2"}


def assert_matches_peft(ours, rollouts, folder, layer):
    """The saved adapter, run by PEFT on one sequence at a time, is the oracle."""
    ours.save(folder)
    base = transformers.AutoModelForCausalLM.from_pretrained(ours.network.name, dtype=torch.float32)
    theirs = peft.PeftModel.from_pretrained(base, folder, is_trainable=True).eval()
    weights, expected, states = torch.linspace(-1, 2, len(rollouts)), [], []
    block = base.get_submodule(f"{ours.network.stack}.{layer - 1}")
    block.register_forward_hook(lambda _, __, out: states.append(out[0].detach().squeeze(0)))
    for one in rollouts:
        prompt = ours.prompt(one.problem)
        output = theirs(torch.tensor([prompt + one.tokens]))
        each = output.logits[0, len(prompt) - 1 : -1].log_softmax(-1)
        expected.append(each[range(len(one.tokens)), one.tokens].sum())
        states[-1] = states[-1][len(prompt) - 1 :]
    (weights @ torch.stack(expected)).backward()

    for part in ours.parameters():
        part.requires_grad_()
    found = ours.log_probs(rollouts).cpu()
    (weights @ found).backward()
    torch.testing.assert_close(found, torch.stack(expected), atol=1e-3, rtol=0)
    for path, pair in ours.adapter.items():
        module = theirs.base_model.model.get_submodule(path)
        for part, twin in zip(pair, (module.lora_A, module.lora_B), strict=True):
            wanted = twin["default"].weight.grad
            if wanted is not None:  # Mamba reads some weights without calling their module
                assert (part.grad.cpu() - wanted).norm() <= 1e-3 * wanted.norm() + 1e-6
    assert sum(part.grad.norm() for part in ours.parameters() if part.grad is not None) > 0.1
    for mine, wanted in zip(ours.activations(rollouts, layer), states, strict=True):
        assert np.linalg.norm(mine - wanted.numpy()) <= 1e-4 * wanted.norm()


def test_the_real_model_matches_transformers(tmp_path):
    ours = disturbed(Policy.new(), 0.01)
    rollouts = ours.sample(make_problems(size=2)[1:], 2, max_tokens=4)
    assert isinstance(passes.reader(ours.network, 20, 1, 1), passes.Tree)
    assert_matches_peft(ours, rollouts, tmp_path, layer=25)
    lowest = ours.network.linears["model.layers.0.mlp.up_proj"]
    assert (lowest.packed is None) == ("weight" in vars(lowest))  # held once


@pytest.mark.filterwarnings("ignore:fan_in_fan_out")
@pytest.mark.parametrize(
    ("architecture", "dtype"),
    [*((name, torch.bfloat16) for name in ARCHITECTURES), ("gpt2", torch.float32)],
    ids=str,
)
def test_any_architecture_matches_transformers(architecture, dtype, tmp_path):
    model = save_model(tmp_path / "model", architecture, dtype)
    ours = disturbed(Policy.new(model, layers=2, rank=2))
    rollouts = ours.sample(PROBLEMS, 3, max_tokens=5)
    assert isinstance(passes.reader(ours.network, 1, 1, 20), passes.Tree) == (architecture in TREES)
    assert_matches_peft(ours, rollouts, tmp_path, layer=2)


def test_trees_of_any_size_sample_as_a_plain_pass_does(small_model, monkeypatch):
    ours = disturbed(Policy.new(small_model, layers=1))
    # The third prompt is the first and one more token, so some rollouts run into it.
    drawn = [ours.sample(PROBLEMS, 60, max_tokens=4) for _ in ("cold", "remembered")]
    monkeypatch.setattr(policy, "TREE_TOKENS", 50)
    monkeypatch.setattr(passes, "QUERY_BLOCK", 4)
    monkeypatch.setattr(passes, "REMEMBERED_BYTES", 3000)
    drawn.append(ours.sample(PROBLEMS, 60, max_tokens=4))
    assert 0 < len(ours.network.remembered) < 20
    monkeypatch.setattr(policy, "reader", lambda network, *_: passes.Padded(network))
    assert drawn == [ours.sample(PROBLEMS, 60, max_tokens=4)] * 3


@torch.no_grad()
def test_a_prefix_can_be_read_again(small_model):
    network = Policy.new(small_model).network
    tree = passes.reader(network, 1, 8, 8)
    tree.read([(3, 4, 5), (3,)])
    again = [(3, 4), (3, 4, 5, 6)]
    torch.testing.assert_close(tree.read(again), passes.Padded(network).read(again))


@torch.no_grad()
def test_samples_follow_the_models_distribution_and_stop(small_model):
    ours = Policy.new(small_model)
    first = [one.tokens[0] for one in ours.sample(PROBLEMS[:1], 4000, max_tokens=1)]
    logits = ours.network.model(torch.tensor([ours.prompt(PROBLEMS[0])]).to(ours.network.device))
    shares = logits.logits[0, -1].double().softmax(-1).cpu().numpy()
    assert chisquare(np.bincount(first, minlength=len(shares)), 4000 * shares).pvalue > 0.001
    letter = ours.network.tokenizer.decode(max(first, key=first.count))
    stopped = ours.sample(PROBLEMS[:1], 100, stop=letter)
    assert not any(letter in one.answer for one in stopped)
    assert {1, 9} <= {len(one.tokens) for one in stopped}


def test_policies_that_share_a_model_stay_apart(small_model, tmp_path):
    plain, other = Policy.new(small_model), disturbed(Policy.new(small_model, layers=1), 0.3)
    before = plain.sample(PROBLEMS, 4)
    assert other.sample(PROBLEMS, 4) != before == plain.sample(PROBLEMS, 4)
    other.save(tmp_path)
    assert Policy.load(tmp_path).sample(PROBLEMS, 4) == other.sample(PROBLEMS, 4)


def test_bad_models_and_adapters_get_clear_errors(small_model, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    for name in ("nobody/no-such-model", str(tmp_path)):
        with pytest.raises(ModelError, match="could not be loaded as a causal language model"):
            Policy.new(name)
    ours = Policy.new(small_model)
    with pytest.raises(ValueError, match="the model reads 2048"):
        ours.sample([Problem("x" * 3000)])
    ours.save(tmp_path)
    (tmp_path / "adapter_model.safetensors").write_bytes(b"cut short")
    with pytest.raises(store.StoreError, match="is damaged"):
        Policy.load(tmp_path)
    (tmp_path / "adapter_config.json").write_text(json.dumps({"peft_type": "IA3"}))
    with pytest.raises(store.StoreError, match="not a plain LoRA adapter"):
        Policy.load(tmp_path)
