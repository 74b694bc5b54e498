import pytest

from hacklens.chapters.speed import transcripts as speed
from tests.transcripts.formats.samples import chat, save


def test_the_measurements_count_what_they_scan(tmp_path, monkeypatch):
    size = save(tmp_path / "a.json", chat()).stat().st_size
    save(tmp_path / "no-calls.json", chat()[:1])
    row = speed.throughput(tmp_path, repeats=1).iloc[0]
    assert (row.transcripts, row.megabytes) == (1, pytest.approx(size / 1e6))
    monkeypatch.setattr(speed, "_idle_cores", lambda: 1.0)
    with pytest.warns(UserWarning, match="only 1.0 were idle"):
        growth = speed.scaling(tmp_path, factor=3)
    assert growth.transcripts.tolist() == [3]
    assert "two_core_speedup" not in growth
    assert len(speed.rollout_milliseconds(3)) == 3
