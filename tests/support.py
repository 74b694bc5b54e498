"""Helpers for tests that drive the command line."""

import io
import shutil
import subprocess
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from unittest.mock import patch

import nbformat
import pytest

from hacklens import cli

ROOT = Path(__file__).parents[1]
HACKLENS = [sys.executable, "-m", "hacklens"]


def hacklens(*arguments, cwd="."):
    """Run a command in this process, which has paid for the imports already."""
    command, out, err = ["hacklens", *map(str, arguments)], io.StringIO(), io.StringIO()
    with (
        chdir(cwd),
        patch.object(sys, "argv", command),
        redirect_stdout(out),
        redirect_stderr(err),
        pytest.raises(SystemExit) as stop,
    ):
        cli.main()
    return subprocess.CompletedProcess(command, stop.value.code, out.getvalue(), err.getvalue())


def copy_checkout(copy):
    """What it takes to build the wheel and the site."""
    for folder in ("src", "notebooks", "data", "book"):
        shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for file in ("pyproject.toml", "README.md", "LICENSE", "_config.yml", "_toc.yml"):
        shutil.copy(ROOT / file, copy)
    return copy


def write_notebook(path, parameters, *sources, **settings):
    cells = [nbformat.v4.new_code_cell(parameters, metadata={"tags": ["parameters"]})]
    cells += map(nbformat.v4.new_code_cell, sources)
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata={"hacklens": settings}), path)
    return path


def write_squares_notebook(folder):
    """It logs each start in `starts`, waits while `hold-SEED` exists, and fails on seed 13."""
    return write_notebook(
        folder / "squares.ipynb",
        "seed = 0\nscale = 1.0\noutput_dir = 'out'",
        "import json, os, pathlib, time\n"
        "with open('starts', 'a') as log: print(seed, os.getppid(), file=log)",
        "pathlib.Path(output_dir, 'metrics.json').write_text('{\"square\": \"partial\"}')\n"
        "while os.path.exists(f'hold-{seed}'): time.sleep(0.05)",
        "assert seed != 13, 'unlucky'",
        "pathlib.Path(output_dir, 'metrics.json')"
        ".write_text(json.dumps({'square': scale * seed**2}))",
    )


def starts(folder):
    """The (seed, parent process) of each start of the squares notebook."""
    log = folder / "starts"
    lines = log.read_text().splitlines() if log.exists() else []
    return [tuple(map(int, line.split())) for line in lines]
