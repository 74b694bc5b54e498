import errno
import io
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hacklens import store

STORED = Path(__file__).parents[1] / "stored" / "v1"


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HACKLENS_CACHE", str(tmp_path))
    return tmp_path


def test_a_failed_write_keeps_the_old_file(tmp_path):
    store.write_text(tmp_path / "file", "old")
    with pytest.raises(ZeroDivisionError), store.atomic_path(tmp_path / "file") as partial:
        partial.write_text("half")
        raise ZeroDivisionError
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@given(st.lists(st.text("'=+-@\t a,\"\n", max_size=5).map(lambda text: text + "x"), min_size=1))
def test_table_text_survives_and_is_never_a_formula(tmp_path_factory, texts):
    path = tmp_path_factory.getbasetemp() / "table.csv"
    store.save_table(path, pd.DataFrame({"=text": texts, "number": -0.1}))
    assert store.load_table(path).to_dict("list") == {"=text": texts, "number": [-0.1] * len(texts)}
    assert not any(cell[0] in "=+-@\t" for cell in pd.read_csv(path)["'=text"])


def test_wrong_files_are_refused_by_name(tmp_path):
    path = tmp_path / "a.npz"
    store.save_arrays(path, {"x": np.arange(3)}, "bank", version=2)
    with pytest.raises(store.StoreError, match=r"a\.npz: has format version 2"):
        store.load_arrays(path, "bank")
    with pytest.raises(store.StoreError, match="not a 'run' file"):
        store.load_arrays(path, "run", version=2)
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(store.StoreError, match="damaged"):
        store.load_arrays(path, "bank", version=2)


def test_objects_are_neither_pickled_nor_unpickled(tmp_path):
    objects = {"x": np.array([{}], dtype=object)}
    with pytest.raises(store.StoreError, match="never stored"):
        store.save_arrays(tmp_path / "a.npz", objects, "bank")
    np.savez(tmp_path / "a.npz", **objects)
    with pytest.raises(store.StoreError, match="allow_pickle"):
        store.load_arrays(tmp_path / "a.npz", "bank")


def test_code_digest_ignores_wording_but_not_behaviour():
    plain = store.source_digest("def f():\n    return 1")
    assert store.source_digest('def f( ):\n    "Doc."\n    return 1  # why') == plain
    assert store.source_digest("def f():\n    return 2") != plain


def test_an_artifact_is_built_once_and_again_when_damaged_or_changed(cache):
    builds = []

    def compute():
        builds.append(1)
        time.sleep(0.05)
        return {"x": np.arange(4)}

    def fetch(size, code="hacklens.stats"):
        return store.cached_arrays("demo", {"size": size}, [code], compute)["x"].tolist()

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(fetch, [4, 4])) == [[0, 1, 2, 3]] * 2
    assert len(builds) == 1
    next(cache.rglob("arrays.npz")).write_bytes(b"damaged")
    assert fetch(4) == [0, 1, 2, 3]
    fetch(5), fetch(4, "hacklens.theme")
    assert len(builds) == 4


def test_an_interrupted_build_finds_its_earlier_files(cache):
    def build(folder):
        if not (folder / "first").exists():
            (folder / "first").touch()
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        store.cached("demo", {}, [], build, Path)
    assert (store.cached("demo", {}, [], build, Path) / "first").exists()


def test_stored_files_of_version_1_open():
    arrays, meta = store.load_arrays(STORED / "arrays.npz", "example")
    assert (arrays["x"].tolist(), meta) == ([1.5, 2.5], {"seed": 3})
    assert store.load_table(STORED / "table.csv").to_dict("list") == {
        "name": ["=a", "None"],
        "value": [0.1, -2.0],
    }
    assert store.load_json(STORED / "metrics.json") == {"auroc": 0.75, "auroc_low": None}


def test_a_read_only_cache_serves_what_it_holds_and_explains_the_rest(cache, monkeypatch):
    def fetch(size):
        return store.cached_arrays("demo", {"size": size}, [], lambda: {"x": np.arange(size)})

    def refuse(*_):
        raise OSError(errno.EROFS, "Read-only file system")

    fetch(2)
    monkeypatch.setattr("filelock.FileLock.acquire", refuse)
    assert fetch(2)["x"].tolist() == [0, 1]
    with pytest.raises(OSError, match=r"cannot write to the cache folder .* set HACKLENS_CACHE"):
        fetch(3)


def test_an_append_to_a_full_disk_leaves_no_part_of_itself(tmp_path):
    class SmallDisk(io.FileIO):
        def write(self, data):
            if self.tell() >= 10:
                raise OSError(errno.ENOSPC, "No space left on device")
            return super().write(data[:3])

    with SmallDisk(tmp_path / "log", "a") as file:
        store.append(file, b"first\n")
        with pytest.raises(OSError, match="No space"):
            store.append(file, b"the second\n")
    assert (tmp_path / "log").read_bytes() == b"first\n"


@pytest.mark.filterwarnings("error")
def test_a_table_of_many_columns_is_saved_quietly(tmp_path):
    table = pd.DataFrame({f"metric_{n}": [0.5] for n in range(300)})
    store.save_table(tmp_path / "wide.csv", table.astype(object))
    pd.testing.assert_frame_equal(store.load_table(tmp_path / "wide.csv"), table)
