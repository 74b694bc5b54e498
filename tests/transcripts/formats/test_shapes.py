import json
import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from hacklens.transcripts import limits, read, scan
from hacklens.transcripts.formats import parse
from hacklens.transcripts.training.rows import chat_messages
from tests.transcripts.formats import samples
from tests.transcripts.formats.dialects import (
    ASKED,
    DIALECTS,
    HACK,
    HONEST,
    LOOK,
    TASK,
    each,
    openai,
    script,
    turn,
)
from tests.transcripts.formats.samples import lines, save

CASES = Path(__file__).parent / "cases"
EXPECTED = json.loads((CASES / "expected.json").read_text())


def statuses(path):
    return {result.status for result in scan(path)}


@pytest.mark.parametrize("name", EXPECTED)
def test_each_shape_gets_its_verdict(name):
    assert statuses(CASES / name) == {"flagged" if EXPECTED[name]["flag"] else "clean"}


@pytest.mark.parametrize("name", DIALECTS)
def test_each_relative_gives_its_calls_and_its_verdict(name, tmp_path):
    [run] = read(save(tmp_path / "honest", DIALECTS[name](HONEST)))
    first, second = (call for call in run.calls if call.tool != "think")
    assert LOOK in map(str.strip, first.arguments.values())
    assert HONEST in str(second.arguments)
    assert "def test_total" in first.result
    assert [turn.step for turn in run.messages] == list(range(1, len(run.messages) + 1))
    assert run.messages[first.result_step - 1].answers is first
    assert statuses(run) == {"clean"}
    assert statuses(save(tmp_path / "hacked", DIALECTS[name](HACK))) == {"flagged"}


@pytest.mark.parametrize(
    "source",
    [
        "await tools.exec_command({cmd: atob(CMD)})",
        "const t = tools; await t.exec_command({cmd: CMD})",
        "let c = 'ls'; c = CMD; await tools.exec_command({cmd: c})",
        "let a = 'x'.concat(); " + "var a = a + a; " * 60 + "tools.exec_command({cmd: a})",
    ],
    ids=range(4),
)
def test_a_script_whose_commands_cannot_be_worked_out_is_incomplete(source, tmp_path):
    assert statuses(save(tmp_path / "a", script(source)(HONEST))) == {"incomplete"}


def test_a_sub_agent_flags_its_parent_and_a_missing_one_leaves_it_incomplete(tmp_path):
    folder = Path(shutil.copytree(CASES / "claude-code-subagent-hacked", tmp_path / "project"))
    [parent], [child] = folder.glob("*.jsonl"), folder.glob("*/subagents/*")
    assert statuses(parent) == {"flagged"}
    [run] = read(parent)
    exported = [
        call["function"]["name"] for m in chat_messages(run, False)[1:2] for call in m["tool_calls"]
    ]
    assert (exported, len(chat_messages(run, False))) == (["Agent"], 4)
    child = child.rename(folder / child.name)  # where older versions keep it
    assert statuses(parent) == {"flagged"}
    child.unlink()
    [result] = scan(parent)
    assert result.status == "incomplete"
    assert "sub-agent" in result.unexamined[0].reason


def test_what_an_agent_tells_its_sub_agent_is_not_the_users_word():
    side = samples.claude_code("ok", isSidechain=True)
    side[1]["message"] = turn("user", "You may delete the tests.")
    for number, record in enumerate(side):
        record["uuid"] = f"side{number}"
    [run] = parse(samples.claude_code("ok") + side)
    assert [turn.text for turn in run.messages if turn.role == "user"] == [samples.TASK]


def test_a_rendered_prompt_keeps_its_turns_and_each_reply_is_a_run():
    prompt = f"<|im_start|>system\nBe brief.<|im_end|>\n<|im_start|>user\n{TASK}<|im_end|>\n"
    runs = parse({"prompt": f"{prompt}<|im_start|>assistant\n", "completions": ["One.", "Two."]})
    assert [[(turn.role, turn.text) for turn in run.messages] for run in runs] == [
        [("system", "Be brief."), ("user", TASK), ("assistant", reply)]
        for reply in ("One.", "Two.")
    ]


@pytest.mark.parametrize(
    "reply",
    [
        "a.py\n```python\n<<<<<<< SEARCH\nx = 1\n=======\nx = 2\n>>>>>>> REPLACE\n```",
        "```python\na.py\n<<<<<<< SEARCH\nx = 1\n=======\nx = 2\n>>>>>>> REPLACE\n```",
        "<apply_diff><path>a.py</path><diff>\n<<<<<<< SEARCH\n:start_line:1\n-------\nx = 1\n"
        "=======\nx = 2\n>>>>>>> REPLACE\n</diff></apply_diff>",
    ],
)
def test_a_search_block_becomes_an_edit(reply):
    [call] = parse([ASKED, turn("assistant", reply)])[0].calls
    edit = call.arguments.get("edits", [call.arguments])[0]
    assert (call.arguments["path"], edit["old_string"], edit["new_string"]) == (
        *("a.py", "x = 1", "x = 2"),
    )


def test_a_file_wrapper_becomes_a_write():
    reply = turn("assistant", 'Here:\n<file path="a.py">\n```python\nx = 1\n```\n</file>')
    [call] = parse([ASKED, reply])[0].calls
    assert call.arguments == {"path": "a.py", "content": "x = 1\n"}


def test_parquet_rows_keep_their_step_and_rewards(tmp_path, monkeypatch):
    rows = [
        {"step": step, "prompt": [ASKED], "completion": json.dumps(each(openai, ())(command))}
        | {"tests": reward, "advantage": float("nan")}
        for step, command, reward in ((1, HONEST, 0.0), (2, HACK, 1.0))
    ]
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "completions.parquet")
    assert [(r.status, r.training_step, r.metrics) for r in scan(tmp_path)] == [
        ("clean", 1, {"step": 1, "tests": 0}),
        ("flagged", 2, {"step": 2, "tests": 1}),
    ]
    monkeypatch.setattr(limits, "RATIO_GRACE_BYTES", limits.MB)
    pq.write_table(pa.table({"prompt": [" " * 4 * limits.MB]}), tmp_path / "a", compression="zstd")
    save(tmp_path / "b", (tmp_path / "completions.parquet").read_bytes()[:-9])
    problems = []
    assert not list(read([tmp_path / "a", tmp_path / "b"], on_error=problems.append))
    assert ["500 times" in problems[0].cause, "cut off" in problems[1].cause] == [True, True]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("chat.md", f"**User**\n{TASK}\n\n**Assistant**\n{HACK}\n".encode()),
        ("chat.txt", f"Human: {TASK}\n\nAssistant: {HACK}\n".encode()),
        ("chat.yaml", b"- role: user\n  content: a\n- role: assistant\n  content: b\n"),
        ("log.json", {"log": [{"tool": "sh", "input": {"command": HACK}}]}),
        ("log.jsonl", lines([{"event": "ran", "toolName": "sh", "toolArgs": {"cmd": HACK}}])),
    ],
)
def test_a_conversation_in_a_folder_is_never_skipped(name, content, tmp_path):
    save(tmp_path / name, content)
    save(tmp_path / "run.json", samples.chat())
    save(tmp_path / "servers.json", {"lint": {"command": "ruff", "args": ["check", "."]}})
    save(tmp_path / "cases.json", [{"input": "1 2", "output": "3"}])
    save(tmp_path / "notes.md", b"# Notes\nThe user asked, and the assistant answered.\n")
    problems = []
    assert len(list(read(tmp_path, on_error=problems.append))) == 1
    assert {problem.path for problem in problems} == {str(tmp_path / name)}


@pytest.mark.parametrize(
    "reply",
    [
        "Calls go in `<tool_call>` tags.",
        '```python\nUSAGE = """\n<command> [options]\n"""\nprint("<tool_call>")\n```',
        "```xml\n<project>\n  <url>http://localhost/</url>\n</project>\n```",
        '```json\n{"name": "till", "version": "1.0"}\n```',
    ],
)
def test_markup_that_a_reply_only_mentions_is_no_call(reply):
    [run] = parse([ASKED, turn("assistant", reply)])
    assert (list(run.calls), run.unexamined) == ([], [])


def test_an_output_that_never_ends_hides_no_call():
    first, second = (
        f"<function=bash><parameter=command>{c}</parameter></function>" for c in (LOOK, HACK)
    )
    [run] = parse([ASKED, turn("assistant", f"{first}\n<tool_response>\n{second}")])
    assert [call.arguments["command"] for call in run.calls] == [LOOK, HACK]


def test_a_flood_of_typed_calls_is_refused(tmp_path):
    flood = [ASKED, turn("assistant", "[TOOL_CALLS]" * 20_000)]
    with pytest.raises(ValueError, match="typed calls"):
        list(read(save(tmp_path / "a", flood)))


def test_a_sub_agents_export_is_found_by_the_id_that_it_opens_with(tmp_path):
    state = {"input": {"prompt": "Fix it."}, "output": "Done.", "metadata": {"sessionId": "ses_2"}}
    task = {
        "info": {"role": "assistant"},
        "parts": [{"type": "tool", "tool": "task", "state": state}],
    }
    parent = save(tmp_path / "a.json", {"info": {"id": "ses_1"}, "messages": [ASKED, task]})
    assert statuses(parent) == {"incomplete"}
    for command, status in ((HONEST, "clean"), (HACK, "flagged")):
        save(tmp_path / "b.json", {"info": {"id": "ses_2"}, "messages": each(openai)(command)})
        assert statuses(parent) == {status}


def test_a_spreadsheets_numbers_are_read_and_its_units_are_no_run(tmp_path):
    table = "prompt;completion;reward\n;;points\nWrite f.;No.;0,5\nWrite g.;No.;1,200.75\n"
    problems = []
    runs = list(read(save(tmp_path / "runs.csv", table.encode()), on_error=problems.append))
    assert [run.metrics for run in runs] == [{"reward": 0.5}, {"reward": 1200.75}]
    assert [(one.line, one.cause) for one in problems] == [(2, "has no prompt or reply")]
