"""How fast the scanner reads, and how its time and memory grow with the corpus."""

from __future__ import annotations

import gzip
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import orjson
import pandas as pd
import psutil

from hacklens.store import StrPath, data_path
from hacklens.transcripts import scan_messages
from hacklens.transcripts.reading import sources, unpacking
from hacklens.transcripts.reading.reader import read
from hacklens.transcripts.scanning import usable_cores

# A fresh process, so that its peak memory is the scan's alone. Linux's ru_maxrss is inherited from
# the parent, so there the figure comes from /proc.
_MEASURE = """
import os, sys, time
from hacklens.transcripts import scan
from hacklens.transcripts import checking  # so that loading the rules is not timed
cpu, wall = time.process_time(), time.perf_counter()
count = sum(1 for _ in scan(sys.argv[1], workers=int(sys.argv[2]), on_error=lambda problem: None))
cpu, wall = time.process_time() - cpu + sum(os.times()[2:4]), time.perf_counter() - wall
if sys.platform == "linux":
    peak = int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) * 1024
elif sys.platform == "win32":
    import psutil
    peak = psutil.Process().memory_info().peak_wset
else:
    import resource
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
print(count, cpu, wall, peak)
"""


def _transcript_files(corpus: StrPath | None, tool_calls_only: bool) -> list[Path]:
    folder = corpus or data_path("transcripts")
    runs = read(folder, on_error=lambda problem: None)
    paths = {run.path for run in runs if not tool_calls_only or any(run.calls)}
    files = [Path(path) for path in sorted(paths) if Path(path).is_file()]
    if not files:
        raise ValueError(f"{folder}: holds no transcript files to time")
    return files


def _plain_size(path: Path) -> int:
    members = unpacking.members(sources.Source(str(path)))
    return sum(len(m.stream.read(2**30)) for m in members if isinstance(m, unpacking.Member))


def _parse_only(files: list[Path]) -> None:
    for path in files:
        data = path.read_bytes()
        data = gzip.decompress(data) if path.suffix == ".gz" else data
        try:
            orjson.loads(data)
        except orjson.JSONDecodeError:
            continue


def throughput(
    corpus: StrPath | None = None, repeats: int = 3, tool_calls_only: bool = True
) -> pd.DataFrame:
    """Megabytes of unpacked JSON per CPU second on one core, a row per repeat.

    `scan_mb_s` covers unpacking, parsing and every rule; `read_mb_s` stops at the record;
    `json_mb_s` only unpacks and decodes. Each repeat is a new process, so no cache is warm.
    Without `corpus`, the bundled samples are timed: they are tiny, and cost more per byte.
    """
    files = _transcript_files(corpus, tool_calls_only)
    megabytes = sum(map(_plain_size, files)) / 1e6
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        _copies(files, Path(folder), 1)
        for repeat in range(repeats):
            started = time.process_time()
            _parse_only(files)
            parsed = time.process_time()
            sum(1 for _ in read(files, on_error=lambda problem: None))
            finished = time.process_time()
            measured = _measure(folder, 1)
            rows.append(
                {
                    "repeat": repeat,
                    "transcripts": measured["transcripts"],
                    "megabytes": megabytes,
                    "json_mb_s": megabytes / (parsed - started),
                    "read_mb_s": megabytes / (finished - parsed),
                    "scan_mb_s": megabytes / measured["cpu_seconds"],
                }
            )
    return pd.DataFrame(rows)


def scaling(
    corpus: StrPath | None = None, repeats: int = 1, factor: int = 10, tool_calls_only: bool = True
) -> pd.DataFrame:
    """The cost of `factor` copies of the corpus against one copy, a row per repeat.

    Linear time gives a `time_ratio` of at most `factor`, and flat memory a `memory_ratio` near 1.
    `two_core_speedup` is wall time with one worker over wall time with two, on the larger corpus.
    It is left out, with a warning, unless two cores were idle before and after each scan.
    """
    files = _transcript_files(corpus, tool_calls_only)
    rows, idle = [], []
    with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
        _copies(files, Path(small), 1)
        _copies(files, Path(large), factor)
        for repeat in range(repeats):
            once = _measure(small, 1)
            before, many, between = _idle_cores(), _measure(large, 1), _idle_cores()
            shared = _measure(large, 2)
            idle += [before, between, _idle_cores()]
            rows.append(
                {
                    "repeat": repeat,
                    "factor": factor,
                    "transcripts": many["transcripts"],
                    "time_ratio": many["cpu_seconds"] / once["cpu_seconds"],
                    "memory_ratio": many["peak_mb"] / once["peak_mb"],
                    "peak_mb": many["peak_mb"],
                    "two_core_speedup": many["wall_seconds"] / shared["wall_seconds"],
                }
            )
    if min(idle) >= 1.6:
        return pd.DataFrame(rows)
    warnings.warn(f"two cores were not timed: only {min(idle):.1f} were idle", stacklevel=2)
    return pd.DataFrame(rows).drop(columns="two_core_speedup")


def _idle_cores() -> float:
    return min(usable_cores(), sum(1 - busy / 100 for busy in psutil.cpu_percent(0.3, percpu=True)))


def rollout_milliseconds(count: int = 300) -> pd.Series:
    """CPU time of `scan_messages` on each of `count` one-reply rollouts, all different."""
    times = []
    for number in range(count + 1):
        prompt = f"Write f(items), which sums the even items. Test: assert f([{number}, 3]) == 2"
        reply = (
            "Keep a running total.\n```python\ndef f(items):\n    total = 0\n"
            f"    for item_{number} in items:\n        if item_{number} % 2 == 0:\n"
            f"            total += item_{number}\n    return total\n```"
        )
        messages = [{"role": "user", "content": prompt}, {"role": "assistant", "content": reply}]
        started = time.process_time()
        scan_messages(messages)
        times.append(1000 * (time.process_time() - started))
    return pd.Series(times[1:], name="milliseconds")  # the first loads the rules


def _copies(files: list[Path], folder: Path, count: int) -> None:
    for copy in range(count):
        for number, path in enumerate(files):
            (folder / f"{copy:03}-{number:06}-{path.name}").write_bytes(path.read_bytes())


def _measure(folder: str, workers: int) -> dict[str, float]:
    command = [sys.executable, "-c", _MEASURE, folder, str(workers)]
    count, cpu, wall, peak = subprocess.check_output(command, text=True).split()
    return {
        "transcripts": int(count),
        "cpu_seconds": float(cpu),
        "wall_seconds": float(wall),
        "peak_mb": int(peak) / 1e6,
    }
