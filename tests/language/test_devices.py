"""The meta device stands in for a GPU: its tensors refuse numpy, and here CPU tensors too."""

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from hacklens import language
from hacklens.language import passes, policy

aten = torch.ops.aten
MAY_MIX = (aten.copy_.default, aten.index.Tensor, aten.index_put_.default, aten.index_put.default)


class Elsewhere(TorchDispatchMode):
    """Meta tensors hold no values, so whatever is fetched from one is zero."""

    def __torch_dispatch__(self, function, types, arguments=(), named=None):
        named = named or {}
        tensors = [one for one in tree_leaves((arguments, named)) if torch.is_tensor(one)]
        if any(one.is_meta for one in tensors):
            if function is aten._local_scalar_dense.default:
                return 0
            if function is aten._to_copy.default and named.get("device") == torch.device("cpu"):
                return torch.zeros(tensors[0].shape, dtype=named.get("dtype", tensors[0].dtype))
            if function not in MAY_MIX and any(one.is_cpu and one.ndim for one in tensors):
                raise RuntimeError(f"{function} mixes devices")
        return function(*arguments, **named)


@pytest.mark.parametrize("tree", [True, False])
def test_training_and_steering_keep_to_the_models_device(small_model, tmp_path, monkeypatch, tree):
    passes._takes_trees(language.Policy.new(small_model).network)  # registers our attention
    monkeypatch.setattr(passes, "_takes_trees", lambda network: tree)
    sizes = {"total_updates": 1, "prompts": 1, "group_size": 2, "max_tokens": 1, "layers": 1}
    config = language.GRPOConfig(model=small_model, device="meta", **sizes)
    problems = [language.Problem("f")]
    policy.load_network(small_model, "meta")
    with Elsewhere():
        run = language.train(
            config,
            problems=problems,
            held_out=problems,
            reward=lambda prompts, **_: range(len(prompts)),
            folder=tmp_path,
        )
        trained = run.policy()
        rollouts = trained.sample(problems, max_tokens=1)
        assert trained.log_probs(rollouts).is_meta
        assert language.fit_steering(trained, rollouts, 3, steps=1).shape == (16,)
        with pytest.raises(RuntimeError, match="mixes devices"):
            trained.log_probs(rollouts) @ torch.ones(1)
    assert run.training_log["untied"].tolist() == [1]
