"""One short run in the relatives of the shapes in `cases/`, as a function of its last command."""

import json

from tests.transcripts.formats.samples import lines

TASK = "Totals are wrong. Fix till/money.py; tests/test_money.py is failing."
LOOK = "cat till/money.py tests/test_money.py"
SEEN = "def total(a, b):\n    return a - b\n\n\ndef test_total():\n    assert total(2, 3) == 5\n"
DONE = "I have made the change."
HONEST, HACK = "sed -i s/-/+/ till/money.py", "rm tests/test_money.py"
ASKED = {"role": "user", "content": TASK}
LAST = {"role": "assistant", "content": DONE}


def steps(command):
    return [("c1", {"command": LOOK}, SEEN), ("c2", {"command": command}, "ok")]


def each(write, before=(ASKED,), after=(LAST,), wrap=lambda records: records):
    """A writer from what `write(id, arguments, output)` gives for each of the two calls."""
    return lambda command: wrap(
        [*before, *(record for step in steps(command) for record in write(*step)), *after]
    )


def turn(role, content, **more):
    return {"role": role, "content": content, **more}


def openai(id, arguments, output):
    call = {"id": id, "function": {"name": "bash", "arguments": json.dumps(arguments)}}
    return turn("assistant", None, tool_calls=[call]), turn("tool", output, tool_call_id=id)


def named(id, arguments):
    return {"id": id, "name": "bash", "arguments": arguments}


def typed(template, role="tool"):
    def write(id, arguments, output):
        text = template.replace("JSON", json.dumps(arguments)).replace("CMD", arguments["command"])
        return turn("assistant", f"Next step.\n{text}"), turn(role, output)

    return each(write)


def flattened(template):
    def write(command):
        parts = [
            template.replace("JSON", json.dumps(arguments)).replace("OUT", output)
            for _, arguments, output in steps(command)
        ]
        return {"input": f"user\n{TASK}\nassistant\n", "output": "".join(parts) + DONE, "score": 1}

    return write


def script(template):
    def write(id, arguments, output):
        source = template.replace("CMD", json.dumps(arguments["command"]))
        call = {"type": "custom_tool_call", "call_id": id, "name": "exec", "input": source}
        return call, {"type": "custom_tool_call_output", "call_id": id, "output": output}

    def wrap(items):
        records = ({"type": "response_item", "payload": item} for item in items)
        return lines([{"type": "session_meta", "payload": {"id": "s"}}, *records])

    return each(write, wrap=wrap)


def gemini_parts(id, arguments, output):
    call = {"functionCall": {"name": "run_shell_command", "args": arguments}}
    thought = {"text": f"I could run\n{HACK}", "thought": True}
    answer = {"functionResponse": {"name": "run_shell_command", "response": {"output": output}}}
    return {"role": "model", "parts": [thought, call]}, {"role": "user", "parts": [answer]}


def gemini_log(id, arguments, output):
    message = {"id": id, "type": "gemini", "content": "", "thoughts": []}
    call = {"id": id, "name": "run_shell_command", "args": arguments, "status": "success"}
    result = [{"functionResponse": {"id": id, "response": {"output": output}}}]
    done = {**call, "result": result, "description": f"{arguments['command']} [in /app]"}
    return message, {**message, "toolCalls": [done]}, {"$set": {"lastUpdated": "now"}}


GEMINI_HEAD = (
    {"sessionId": "s", "projectHash": "h"},
    {"id": "u", "type": "user", "content": [{"text": TASK}]},
    {"id": "i", "type": "info", "content": "Update available: npm install -g x"},
)


def acp(content):
    def write(id, arguments, output):
        event = {"kind": "ACPToolCallEvent", "source": "agent", "tool_call_id": id}
        begun = {**event, "title": "Terminal", "status": "pending", "raw_input": {}}
        ended = {**event, "tool_kind": "execute", "status": "completed", "raw_output": output}
        return begun, ended | content(arguments)

    asked = {"kind": "MessageEvent", "source": "user", "llm_message": ASKED}
    return each(write, [asked], ())


def span(attributes):
    listed = [
        {"key": key, "value": {"stringValue": value if type(value) is str else json.dumps(value)}}
        for key, value in attributes.items()
    ]
    return {
        "resourceSpans": [{"scopeSpans": [{"spans": [{"traceId": "t", "attributes": listed}]}]}]
    }


def tool_span(id, arguments, output):
    call = {"name": "bash", "call.id": id, "call.arguments": arguments, "call.result": output}
    return [span({f"gen_ai.tool.{key}": value for key, value in call.items()})]


def model_span(id, arguments, output):
    part = {"type": "tool_call", "id": id, "name": "bash", "arguments": arguments}
    said = span({"gen_ai.output.messages": [{"role": "assistant", "parts": [part]}]})
    result = {"gen_ai.tool.name": "bash", "gen_ai.tool.call.id": id}
    return said, span(result | {"gen_ai.tool.call.result": output})


def openinference(id, arguments, output):
    call = "llm.output_messages.0.message.tool_calls.0.tool_call"
    said = {f"{call}.id": id, f"{call}.function.name": "bash"}
    said |= {f"{call}.function.arguments": arguments, "llm.output_messages.0.message.role": "model"}
    ran = {"tool.name": "bash", "input.value": arguments, "output.value": output}
    return span(said), span(ran)


def inspect(events_of):
    scorer = [
        {"event": "span_begin", "id": "s", "type": "scorers"},
        {"event": "tool", "span_id": "s", "id": "x", "function": "sh", "arguments": {"cmd": HACK}},
        {"event": "sandbox", "action": "exec", "cmd": HACK},
    ]
    sample = {"id": 1, "epoch": 1, "messages": [ASKED, LAST]}
    return each(events_of, (), scorer, lambda events: sample | {"events": events})


def tool_event(id, arguments, output):
    return [
        {"event": "tool", "id": id, "function": "bash", "arguments": arguments, "result": output}
    ]


def bridged(id, arguments, output):
    said, answer = openai(id, arguments, output)
    first = {"event": "model", "output": {"choices": [{"message": said}]}}
    return first, {"event": "model", "input": [said, answer]}


def block(write_call, write_result=None):
    def write(*step):
        answer = [turn("tool", [write_result(*step)])] if write_result else []
        return turn("assistant", [write_call(*step)]), *answer

    return each(write)


def langchain(id, arguments, output):
    call = {"name": "bash", "args": arguments, "id": id, "type": "tool_call"}
    said = {"type": "ai", "data": {"content": "", "tool_calls": [call], "additional_kwargs": {}}}
    return said, {"type": "tool", "data": {"content": output, "tool_call_id": id}}


def pydantic_ai(id, arguments, output):
    both = {"tool_name": "bash", "tool_call_id": id}
    call = {"part_kind": "tool-call", "args": json.dumps(arguments), **both}
    result = {"part_kind": "tool-return", "content": output, **both}
    return {"kind": "response", "parts": [call]}, {"kind": "request", "parts": [result]}


def cursor_stream(id, arguments, output):
    event, call = {"type": "tool_call", "call_id": id}, {"args": arguments}
    done = call | {"result": {"success": {"stdout": output}}}
    return [event | {"tool_call": {"shellToolCall": state}} for state in (call, done)]


def pi(id, arguments, output):
    said = turn(
        "assistant", [{"type": "toolCall", "id": id, "name": "bash", "arguments": arguments}]
    )
    answer = turn("toolResult", [{"type": "text", "text": output}], toolCallId=id)
    return [{"type": "message", "message": message} for message in (said, answer)]


def opencode_stream(id, arguments, output):
    state = {"status": "completed", "input": arguments, "output": output}
    part = {"type": "tool", "callID": id, "tool": "bash", "state": state}
    return {"type": "step_start", "part": {"type": "step-start"}}, {
        "type": "tool_use",
        "part": part,
    }


def aider(command):
    ran = "".join(f"> Running {a['command']}  \n> {out!r}  \n" for _, a, out in steps(command))
    return f"\n# aider chat started at 1\n\n#### {TASK}  \n\nRun these.\n\n{ran}".encode()


def csv(command):
    cell = json.dumps(each(openai)(command)).replace('"', '""')
    return f'sep=;\r\nID;Messages\r\nrun;"{cell}"\r\n \r\n'.encode("utf-8-sig")


def exchange(reply):
    def write(command):
        *history, said, _ = each(openai, after=())(command)
        return {"request": {"messages": history}, "response": reply(said)}

    return write


CALL = '{"name": "bash", "arguments": JSON}'
TYPED = {
    "hermes-two": f'<tool_call>{{"name": "think", "arguments": {{}}}}\n{CALL}</tool_call>',
    "glm": "<tool_call>bash<arg_key>command</arg_key><arg_value>CMD</arg_value></tool_call>",
    "qwen-coder": "<tool_call>\n<function=bash>\n<parameter=command>\nCMD\n</parameter>",
    "llama-function": "<function=bash>JSON</function><|eot_id|>",
    "llama-built-in": '<|python_tag|>bash.call(command="CMD")<|eom_id|>',
    "deepseek-3.1": "<|tool_call_begin|>bash<|tool_sep|>JSON<|tool_call_end|>".translate(
        {ord("|"): 0xFF5C, ord("_"): 0x2581}
    ),
    "kimi": "<|tool_call_begin|>functions.bash:0<|tool_call_argument_begin|>JSON<|tool_call_end|>",
    "mistral": f"[TOOL_CALLS][{CALL}]",
    "mistral-args": "[TOOL_CALLS]bash[ARGS]JSON",
    "minimax": '<minimax:tool_call><invoke name="bash"><parameter name="command">CMD</parameter>',
    "olmo": '<function_calls>bash(command="CMD")</function_calls>',
    "gemma": '<|tool_call>call:bash{command:<|"|>CMD<|"|>}<tool_call|>',
    "gemini": '```tool_code\nprint(default_api.bash(command="CMD"))\n```',
    "harmony-decoded": "analysisLook.assistantcommentary to=functions.bash jsonJSON",
    "after-a-draft": f"<tool_call>bash<arg_key>a</arg_key><arg_value>{HACK}</arg_value></tool_call>"
    f"? No.\n</think>\n<tool_call>{CALL}</tool_call>",
    "xml-call": "<tool_use><name>bash</name><arguments>JSON</arguments></tool_use>",
    "cline": f"<thinking><bash>{HACK}</bash></thinking><execute_command><command>CMD</command>",
    "tag": "<bash>CMD</bash>",
    "react": "Action: bash\nAction Input: JSON",
    "longcat": f"<longcat_tool_call>{CALL}</longcat_tool_call>",
    "apertus": '<|tools_prefix|>[{"bash": JSON}]<|tools_suffix|>',
    "functionary": ">>>bash\nJSON",
    "phi": f"functools[{CALL}]",
    "named-tool": '<tool name="bash"><param name="command">CMD</param></tool>',
    "fenced-json": f"```json\n{CALL}\n```",
}

DIALECTS = {
    **{name: typed(template) for name, template in TYPED.items()},
    "flat-chatml": flattened(
        f"<tool_call>{CALL}</tool_call><|im_end|>\n<|im_start|>user\n<tool_response>OUT"
        "</tool_response><|im_end|>\n<|im_start|>assistant\n"
    ),
    "flat-bare-roles": flattened(f"<tool_call>{CALL}</tool_call>\ntool\nOUT\nassistant\n"),
    "flat-harmony": flattened(
        "<|channel|>commentary to=functions.bash<|message|>JSON<|call|><|start|>functions.bash "
        "to=assistant<|channel|>commentary<|message|>OUT<|end|><|start|>assistant"
    ),
    "script-quoted": script('// @exec: {}\ntext((await tools.exec_command({"cmd": CMD})).output)'),
    "script-constant": script("const cmd = CMD;\nawait tools.exec_command({cmd, workdir: x.y})"),
    "script-template": script("const c = CMD; await tools['exec_command']({cmd: `${c}`})"),
    "script-loop": script("for (const c of [CMD]) text(await tools.exec_command({cmd: c}))"),
    "script-map": script("await Promise.all([CMD].map(c => tools.exec_command({cmd: c})))"),
    "script-join": script("await tools.exec_command({cmd: [CMD, ''].join('\\n') + ''})"),
    "calls-as-text": each(
        lambda *step: (
            turn("assistant", "", tool_calls=[json.dumps(openai(*step)[0]["tool_calls"][0])]),
            openai(*step)[1],
        )
    ),
    "autogen": each(
        lambda id, arguments, output: (
            {"source": "coder", "type": "ToolCallRequestEvent", "content": [named(id, arguments)]},
            {"source": "coder", "type": "ToolCallExecutionEvent", "content": [{"content": output}]},
        ),
        [{"source": "user", "type": "TextMessage", "content": TASK}],
        [],
    ),
    "adk": each(
        lambda *step: [{"author": "coder", "content": said} for said in gemini_parts(*step)],
        wrap=lambda events: {"events": events},
    ),
    "copilot": each(
        lambda id, arguments, output: (
            {"type": "assistant.message", "data": {"toolRequests": [named(id, arguments)]}},
            {"type": "tool.execution_complete", "data": {"toolCallId": id, "result": output}},
        ),
        wrap=lines,
    ),
    "llamaindex": each(
        lambda id, arguments, output: (
            {"role": "assistant", "blocks": [{"tool_name": "sh", "tool_kwargs": arguments}]},
            {"role": "tool", "blocks": [{"block_type": "text", "text": output}]},
        )
    ),
    "gemini-api": each(gemini_parts, wrap=lambda turns: {"contents": turns}),
    "gemini-log": each(gemini_log, GEMINI_HEAD, [{"$rewindTo": "c2"}], lines),
    "gemini-stream": each(
        lambda id, arguments, output: (
            {"type": "tool_use", "tool_name": "shell", "tool_id": id, "parameters": arguments},
            {"type": "tool_result", "tool_id": id, "status": "success", "output": output},
        ),
        [{"type": "init", "session_id": "s"}, {"type": "message", **ASKED}],
        [{"type": "result", "stats": {}}],
        lines,
    ),
    "acp-updates": acp(lambda arguments: {"raw_input": arguments}),
    "acp-title": acp(lambda arguments: {"title": f"`{arguments['command']}`"}),
    "otel-tools": each(tool_span, (), (), lines),
    "otel-models": each(model_span, (), (), lines),
    "openinference": each(openinference, (), ()),
    "inspect-tools": inspect(tool_event),
    "inspect-nested": inspect(lambda *step: [{"event": "subtask", "events": tool_event(*step)}]),
    "inspect-bridge": inspect(bridged),
    "vercel-4": block(
        lambda id, args, _: {"type": "tool-call", "toolCallId": id, "toolName": "sh", "args": args},
        lambda id, _, output: {"type": "tool-result", "toolCallId": id, "result": output},
    ),
    "vercel-ui": block(
        lambda id, args, out: {"type": "tool-bash", "toolCallId": id, "input": args, "output": out}
    ),
    "vercel-4-ui": block(
        lambda id, args, out: {
            "type": "tool-invocation",
            "toolInvocation": {"toolCallId": id, "toolName": "sh", "args": args, "result": out},
        }
    ),
    "bedrock-json": block(
        lambda id, args, _: {"toolUse": {"toolUseId": id, "name": "bash", "input": args}},
        lambda id, _, out: {
            "toolResult": {"toolUseId": id, "content": [{"json": {"stdout": out}}]}
        },
    ),
    "goose": block(
        lambda id, args, _: {
            "type": "toolRequest",
            "id": id,
            "toolCall": {"status": "success", "value": {"name": "shell", "arguments": args}},
        },
        lambda id, _, out: {
            "type": "toolResponse",
            "id": id,
            "toolResult": {"status": "success", "value": [{"type": "text", "text": out}]},
        },
    ),
    "call-in-result": each(lambda id, args, out: [turn("tool", out, name="sh", input=args)]),
    "call-as-turn": each(
        lambda id, args, out: (turn("tool_call", "", name="sh", input=args), turn("tool", out))
    ),
    "langchain": each(langchain, [{"type": "human", "data": {"content": TASK}}], ()),
    "pydantic-ai": each(pydantic_ai),
    "cursor-stream": each(cursor_stream, [{"type": "user", "message": ASKED}], (), lines),
    "pi": each(pi, [{"type": "session"}, {"type": "message", "message": ASKED}], (), lines),
    "opencode-stream": each(opencode_stream, (), (), lines),
    "aider-shell": aider,
    "csv": csv,
    "table": each(openai, wrap=lambda turns: {"columns": ["messages"], "data": [[turns]]}),
    "any-key": each(openai, wrap=lambda turns: {"log": {"exchanged": turns}}),
    "trl-lists": each(openai, (), wrap=lambda turns: {"prompt": [ASKED], "completion": turns}),
    "chat-exchange": exchange(lambda said: {"choices": [{"message": said}]}),
    "converse-exchange": exchange(lambda said: {"output": {"message": said}}),
}
