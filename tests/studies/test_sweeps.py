import os
import shutil
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest
from distributed import LocalCluster

from tests.support import HACKLENS, hacklens, starts, write_squares_notebook

SWEEP = ["run", "squares.ipynb", "--sweep", "sweep.yaml", "--out", "out", "--workers", "2"]
UNBROKEN_RESULTS = "run,status,seed,scale,square,format_version\n" + "".join(
    f"squares-seed={seed},done,{seed},1.0,{seed**2}.0,1\n" for seed in (1, 2, 3)
)


@pytest.fixture
def folder(tmp_path):
    write_squares_notebook(tmp_path)
    (tmp_path / "sweep.yaml").write_text("seed: [1, 2, 3]")
    return tmp_path


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.1)


@pytest.fixture
def cluster():
    """A scheduler of the user's own. Its workers are threads, which start at once."""
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    with LocalCluster(n_workers=0, threads_per_worker=1, processes=False, **options) as started:
        yield started


def test_one_failing_run_stops_no_other(folder, cluster):
    (folder / "sweep.yaml").write_text("seed: [13, 2]")
    cluster.scale(1)
    result = hacklens(*SWEEP, "--cluster", cluster.scheduler_address, cwd=folder)
    assert result.returncode == 2
    assert "cell 4" in result.stderr
    assert (folder / "out/results.csv").read_text().splitlines()[1:] == [
        "squares-seed=13,failed,13,1.0,,1",
        "squares-seed=2,done,2,1.0,4.0,1",
    ]


def test_a_sweep_survives_a_killed_worker_and_then_a_killed_driver(folder):
    def workers_of_held_run():
        return [worker for seed, worker in starts(folder) if seed == 3]

    (folder / "hold-3").touch()
    driver = subprocess.Popen([*HACKLENS, *SWEEP], cwd=folder)
    try:
        wait_until(lambda: len(list(folder.glob("out/*/run.json"))) == 2 and workers_of_held_run())
        os.kill(workers_of_held_run()[0], signal.SIGKILL)
        wait_until(lambda: len(workers_of_held_run()) == 2)
    finally:
        driver.kill()
        driver.wait()
    assert not (folder / "out/squares-seed=3/metrics.json").exists()
    (folder / "hold-3").unlink()

    assert hacklens(*SWEEP, cwd=folder).returncode == 0
    assert (folder / "out/results.csv").read_text() == UNBROKEN_RESULTS
    started = Counter(seed for seed, _ in starts(folder))
    assert (started[1], started[2]) == (1, 1)


def test_a_cluster_with_no_workers_times_out_with_a_reason(folder, cluster):
    result = hacklens(*SWEEP, "--cluster", cluster.scheduler_address, "--timeout", 1, cwd=folder)
    assert result.returncode == 2
    assert "had no worker for 1 s, with 3 runs left" in result.stderr
    assert "Traceback" not in result.stderr


def test_a_sweep_runs_on_a_real_slurm_node(folder):
    programs = ["slurmctld", "slurmd", "sbatch", "munged", "unshare", "ip"]
    if missing := [program for program in programs if not shutil.which(program)]:
        pytest.skip(f"SLURM is not installed: no {', '.join(missing)}")
    if os.geteuid() or subprocess.run(["unshare", "--net", "true"]).returncode:
        pytest.skip("a private SLURM node needs root and a network namespace")
    node = ["unshare", "--net", "bash", Path(__file__).with_name("slurm_node.sh")]
    result = subprocess.run(
        [*node, *HACKLENS, *SWEEP, "--cluster", "slurm"],
        cwd=folder,
        capture_output=True,
        text=True,
        timeout=400,
    )
    assert result.returncode == 0, result.stderr
    assert (folder / "out/results.csv").read_text() == UNBROKEN_RESULTS
    assert list(folder.glob("out/slurm-logs/*.err")), "no SLURM job ran"
