"""torch's meta device stands in for a GPU: it refuses to mix with a tensor left on the CPU."""

import pytest
import torch

from hacklens.agents import train
from tests.agents.helpers import small


@pytest.mark.parametrize("env", ["CartPole-v1", "Pendulum-v1"])
def test_an_update_keeps_its_tensors_on_the_device(env, monkeypatch):
    fetched = []

    def to_cpu(tensor):  # a meta tensor has no values to give back
        fetched.append(tensor.device.type)
        return torch.zeros(tensor.shape)

    monkeypatch.setattr(torch.Tensor, "cpu", to_cpu)
    config = small(total_updates=1, rollout_steps=2)
    object.__setattr__(config, "device", "meta")  # which is no device for a user
    agent = train(env, config)
    assert len(agent.history) == 1
    assert set(fetched) == {"meta"}
