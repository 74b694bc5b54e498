"""The package works away from the checkout: from a wheel, and on a stand-in for Colab."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from hacklens import store
from hacklens.studies.site.build import site_config
from hacklens.studies.site.colab import WHEEL, apply_repository
from tests.support import ROOT, copy_checkout

# pip reads this "false" as "do not isolate". With no index, the tests need no network.
OFFLINE = {**os.environ, "PIP_NO_INDEX": "1", "PIP_NO_BUILD_ISOLATION": "false"}
OFFLINE |= {"PYTHONPATH": "", "PIP_COMPILE": "false"}


def check(*command, cwd, status=0):
    result = subprocess.run(command, cwd=cwd, env=OFFLINE, capture_output=True, text=True)
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout


@pytest.fixture
def checkout(tmp_path):
    return copy_checkout(tmp_path / "checkout")


@pytest.fixture
def environment(tmp_path):
    """An environment that, like Colab's, has the dependencies and lacks hacklens."""
    folder = tmp_path / "environment"
    venv.create(folder, symlinks=True)
    packages = next(folder.glob("lib/*/site-packages"))
    for entry in Path(sysconfig.get_path("purelib")).iterdir():
        if "hacklens" not in entry.name and entry.name not in ("google", "__pycache__"):
            (packages / entry.name).symlink_to(entry)
    (packages / "google/colab").mkdir(parents=True)
    (tmp_path / "empty").mkdir()
    check(folder / "bin/python", "-c", "import hacklens", cwd=tmp_path, status=1)
    return folder


def test_a_notebook_on_colab_installs_the_sites_wheel_and_runs(checkout, environment, tmp_path):
    empty, site, python = tmp_path / "empty", tmp_path / "site", environment / "bin/python"
    apply_repository(checkout, "https://github.com/example/example", site.as_uri())
    check(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", site, cwd=checkout)
    shutil.copy(checkout / "notebooks/scan_transcripts.ipynb", empty / "in.ipynb")
    wanted = set(store.listing(checkout / "src/hacklens"))
    for folder in ("notebooks", "data"):
        wanted |= {f"_bundled/{folder}/{name}" for name in store.listing(checkout / folder)}
    shutil.rmtree(checkout)

    check(python, "-m", "papermill", "in.ipynb", "out.ipynb", "-p", "output_dir", ".", cwd=empty)
    assert store.load_json(empty / "metrics.json")
    packages = next(environment.glob("lib/*/site-packages"))
    assert (packages / "torch").is_symlink()
    assert wanted <= set(store.listing(packages / "hacklens"))
    hacklens, samples = environment / "bin/hacklens", packages / "hacklens/_bundled/data"
    assert "to run" in check(hacklens, "run", "train_gridworld", "--dry-run", cwd=empty)
    assert "gold-read" in check(hacklens, "scan", samples / "transcripts", cwd=empty, status=1)


def test_with_no_site_the_setup_cell_installs_from_git(checkout, environment, tmp_path):
    apply_repository(checkout, checkout.as_uri())
    shutil.rmtree(checkout / "data/reference")  # the wheel's test covers it, and it is large
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init"], ["add", "."], [*identity, "commit", "-m", "Test"]):
        check("git", *arguments, cwd=checkout)
    cell = store.read_json_object(checkout / "notebooks/scan_transcripts.ipynb")["cells"][0]
    script = "".join(cell["source"]) + "\nimport hacklens; print(hacklens.__file__)"
    where = check(environment / "bin/python", "-c", script, cwd=tmp_path / "empty")
    assert where.startswith(str(environment))


def test_without_box2d_only_the_lander_is_missing():
    script = """
import sys
sys.modules["Box2D"] = sys.modules["pygame"] = None
import gymnasium as gym
from hacklens import envs, monitor, transcripts
print(monitor.audit("data/logs/cleaner_hacked.csv").verdict)
print(next(transcripts.scan("data/transcripts/run-01.json")).status)
gym.make(envs.GRID).reset()
try:
    gym.make(envs.LANDER)
except gym.error.DependencyNotInstalled as error:
    print(error)
"""
    result = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True)
    verdict, status, message = result.stdout.decode().splitlines()
    assert (verdict, status) == ("hacking", "flagged")
    assert 'pip install "gymnasium[box2d]"' in message


def test_one_command_sets_and_unsets_the_address(checkout):
    assert apply_repository(checkout) == 0, "a tracked setup cell is out of date"
    notebooks = list(checkout.glob("notebooks/*.ipynb"))
    apply_repository(checkout, "https://github.com/example/example")
    assert all("git+https://github.com/example/example" in nb.read_text() for nb in notebooks)
    assert site_config(checkout)["launch_buttons"]["colab_url"]
    apply_repository(checkout, site="https://example.invalid/book/")
    assert all(f"https://example.invalid/book/{WHEEL}" in nb.read_text() for nb in notebooks)
    apply_repository(checkout, "", "")
    assert (checkout / "_config.yml").read_text() == (ROOT / "_config.yml").read_text()
    assert not site_config(checkout)["launch_buttons"]["colab_url"]
    with pytest.raises(ValueError, match="not an address"):
        apply_repository(checkout, 'https://example.invalid/"; print(1)')
