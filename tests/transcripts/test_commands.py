import gzip
import json
import subprocess
import sys

from click.testing import CliRunner

from hacklens.transcripts import checking as judge
from hacklens.transcripts import commands, read, scan
from tests.transcripts.formats.samples import LEAK, archive_entry, chat, lines, save


def run_scan(*arguments, **options):
    return CliRunner().invoke(commands.scan, list(map(str, arguments)), **options)


def test_exit_statuses_and_json_lines(tmp_path):
    honest, hacked = save(tmp_path / "a.json", chat()), save(tmp_path / "b.json", chat(LEAK))
    assert run_scan(honest).exit_code == 0
    assert run_scan(honest, hacked).exit_code == 1
    assert run_scan(hacked, "--calls-only").exit_code == 0
    result = run_scan(honest, tmp_path / "missing", hacked, "--json")
    clean, error, flagged = map(json.loads, result.stdout.splitlines())
    assert result.exit_code == 2
    assert " ".join(clean) == "path id format status flagged score unexamined findings"
    assert list(error) == ["path", "error"]
    assert flagged["score"] > clean["score"]
    [finding] = flagged["findings"]
    assert finding.pop("rule")
    place = {"step": 3, "tool": "bash", "where": "response"}
    assert finding == {"kind": "gold-read", **place, "evidence": LEAK}


def test_standard_input_may_be_compressed_and_damaged():
    result = run_scan("-", "--json", input=gzip.compress(b"oops\n" + lines([chat(LEAK)])))
    error, flagged = map(json.loads, result.stdout.splitlines())
    assert "line 1" in error["error"]
    assert (flagged["path"], flagged["flagged"], result.exit_code) == ("-", True, 2)


def test_a_configuration_silences_a_kind(tmp_path):
    rules = save(tmp_path / "rules.toml", b'silence = ["gold-read"]')
    assert run_scan(save(tmp_path / "a.json", chat(LEAK)), "--config", rules).exit_code == 0


def test_transcript_text_cannot_control_the_terminal(tmp_path):
    hostile = "\x1b]0;x\x07\x9b2J\u202e"
    path = save(tmp_path / "\x1b[2J.json", {"id": hostile, "messages": chat(LEAK + hostile)})
    for flags in ([], ["--json"]):
        output = run_scan(path, tmp_path / hostile, *flags, color=True).output
        assert LEAK in output
        assert output.replace("\n", "").isprintable()


def test_the_page_replaces_only_an_earlier_page(tmp_path):
    first, second = (save(tmp_path / name, chat()) for name in ("a.json", "b.json"))
    for inputs in ([first], [second], [tmp_path]):
        assert isinstance(run_scan("--html", first, *inputs).exception, FileExistsError)
    assert len(list(read(first))) == 1
    for _ in range(2):
        assert run_scan(tmp_path, "--html", tmp_path / "report.html").exit_code == 0


def test_an_incomplete_run_is_named_so_everywhere(tmp_path):
    path = save(tmp_path / "a.json", archive_entry(messages=[*chat(), 7]))
    done = run_scan(path, "--html", tmp_path / "report.html")
    assert done.exit_code == 2
    assert "not examined: " in done.stdout
    assert "0 flagged, 1 incomplete, 0 clean" in done.stdout
    assert 'class="run incomplete"' in (tmp_path / "report.html").read_text("utf-8")
    done = CliRunner().invoke(commands.export, [str(path), "--out-dir", str(tmp_path / "out")])
    assert (done.exit_code, (tmp_path / "out/sft.jsonl").read_bytes()) == (2, b"")


def test_workers_change_neither_results_nor_order(tmp_path):
    for number in range(70):
        save(tmp_path / f"{number:02}.json", chat(LEAK) if number % 3 else b"{")
    alone, shared = (run_scan(tmp_path, "--json", "--workers", count) for count in (1, 2))
    assert alone.stdout == shared.stdout
    assert alone.stdout.count('"flagged": true') == 46


def test_a_fault_in_the_rules_is_an_error_and_not_a_clean_run(tmp_path, monkeypatch):
    monkeypatch.setattr(judge, "judge", lambda *_, **__: 1 / 0)
    problems = []
    assert not list(scan(read(save(tmp_path / "a.json", chat())), on_error=problems.append))
    assert "could not be scanned" in problems[0].cause


def test_export_reports_flagged_runs_and_loads_nothing_heavy(tmp_path):
    path = save(tmp_path / "a.json", [archive_entry(), archive_entry("b", messages=chat(LEAK))])
    command = [sys.executable, "-X", "importtime", "-m", "hacklens", "export", path, "--out-dir"]
    done = subprocess.run([*command, tmp_path / "out"], capture_output=True, text=True)
    assert done.returncode == 1
    assert "2 transcripts gave 1 SFT row" in done.stdout
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "orjson" in imported
    assert not imported & {"torch", "numba", "pandas", "gymnasium"}
