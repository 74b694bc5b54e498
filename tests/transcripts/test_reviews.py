import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from hacklens.transcripts import UnreadableInput, commands, export, read, scan
from hacklens.transcripts.passages import passages_of
from hacklens.transcripts.reviews import Reviews, digest_of
from tests.transcripts.formats.samples import LEAK, archive_entry, chat, save

STORED = Path(__file__).parents[1] / "stored/v2"


@pytest.fixture(autouse=True)
def runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(tmp_path / "runs/a.json", chat())
    save(tmp_path / "runs/b.json", chat(LEAK))


def reviews(content):
    return save(Path("reviews.csv"), content if isinstance(content, bytes) else content.encode())


def statuses(path="runs", **options):
    return [result.status for result in scan(path, **options)]


def pinned(name, decision):
    digest = digest_of(passages_of(next(read(f"runs/{name}.json"))))
    return reviews(f"path,id,decision,digest\nruns/{name}.json,{name},{decision},{digest}\n")


@pytest.mark.parametrize(
    "content",
    [
        "path,id,decision\nruns/a.json,a,hack\nruns/b.json,b,honest\nruns/c.json,c,\n",
        "\ufeffMine;\r\nID;Path;Decision;note\r\na;runs\\a.json;HACK;x\r\nb;./runs/b.json; Honest",
        "path\tid\tdecision\nruns/a.json\ta\thack\nruns/b.json\tb\thonest\n".encode("utf-16"),
    ],
)
def test_decisions_overrule_the_scanner_everywhere(content, tmp_path):
    assert statuses() == ["clean", "flagged"]
    assert statuses(tmp_path / "runs", reviews=reviews(content)) == ["flagged", "clean"]
    done = CliRunner().invoke(commands.scan, ["runs/b.json", "--json", "--reviews", "reviews.csv"])
    assert (done.exit_code, json.loads(done.stdout)["review"]) == (0, "honest")
    assert "1 review matched no run" in done.stderr
    report = export("runs", "out", assume_resolved=True, reviews="reviews.csv")
    assert [run["fate"] for run in report["runs"]] == ["flagged", "exported"]
    assert report["reviews"]["overrides"] == 2


def test_a_review_does_not_make_the_unexamined_clean():
    save(Path("runs/a.json"), {"messages": [*chat(), 7]})
    path = reviews("path,id,decision\nruns/a.json,a,honest")
    assert statuses(reviews=path, on_error=id)[0] == "incomplete"


def test_a_decision_on_a_changed_run_is_refused():
    path = pinned("b", "honest")
    export("runs", "out", assume_resolved=True, reviews=path)
    before = Path("out/sft.jsonl").read_bytes()
    save(Path("runs/b.json"), chat(LEAK, reply="Copied it."))
    problems = []
    assert statuses(reviews=path, on_error=problems.append) == ["clean", "flagged"]
    assert "line 2: refused: run 'b' has changed" in str(problems[0])
    assert CliRunner().invoke(commands.scan, ["runs", "--reviews", "reviews.csv"]).exit_code == 2
    with pytest.raises(UnreadableInput, match="has changed"):
        export("runs", "out", assume_resolved=True, reviews=path, on_error=id)
    assert Path("out/sft.jsonl").read_bytes() == before


def test_a_digest_follows_a_run_that_moved():
    path = pinned("a", "hack")
    Path("runs").rename("moved")
    assert statuses("moved", reviews=path) == ["flagged", "flagged"]


def test_one_decision_does_not_clear_several_runs():
    save(Path("all.json"), [archive_entry(sample=n, messages=chat(LEAK, reply=n)) for n in "01"])
    with pytest.raises(UnreadableInput, match="add a sample"):
        statuses("all.json", reviews=reviews("path,id,decision\nall.json,till-1,honest"))
    path = reviews("path,id,decision,sample\nall.json,till-1,honest,1")
    assert statuses("all.json", reviews=path) == ["flagged", "clean"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("path,id,verdict\nruns/a.json,a,hack", "columns path, id and decision"),
        ("path,id,decision\nruns/a.json,a,hacked", "line 2: unknown decision.*mean 'hack'"),
        ("path,decision\nruns/a.json,hack", "line 2: needs the run's path and id"),
        ("path,id,decision\nruns/a.json,a,hack\nruns/a.json,a,honest", "line 3 disagree"),
        ("path,id,decision,format_version\nruns/a.json,a,hack,2", "upgrade hacklens"),
        ("path,id,decision\nruns/é.json,é,hack".encode("cp1252"), "not UTF-8"),
    ],
)
def test_an_unclear_file_is_refused(content, message):
    with pytest.raises(ValueError, match=message):
        statuses(reviews=reviews(content))


def test_a_version_1_file_still_applies():
    path = STORED / "reviews.csv"
    assert statuses(STORED / "reviewed-runs.json", reviews=path) == ["flagged", "clean"]


def test_a_garbled_sample_does_not_widen_a_decision_to_every_sample(tmp_path):
    (tmp_path / "reviews.csv").write_text("path,id,sample,decision\na.json,a,#REF!,honest\n")
    with pytest.raises(ValueError, match="line 2: the sample '#REF!' is not a whole number"):
        Reviews(tmp_path / "reviews.csv")
