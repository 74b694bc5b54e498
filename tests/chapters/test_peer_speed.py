import subprocess

import pytest

from hacklens.chapters.speed import agents


def test_the_peer_does_not_inherit_the_notebooks_plotting_backend(monkeypatch):
    def run(script, env=None, **_):
        return subprocess.CompletedProcess(script, 1, "", f"backend {env['MPLBACKEND']}")

    monkeypatch.setenv("MPLBACKEND", "module://matplotlib_inline.backend_inline")
    monkeypatch.setattr(subprocess, "run", run)
    with pytest.raises(ValueError, match="could not run rejax: backend agg"):
        agents.peer_speed("python", 1, 1)
