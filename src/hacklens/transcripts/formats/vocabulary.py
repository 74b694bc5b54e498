"""What the dialects call each part of a turn. Most new shapes need only a word added here.

Names are compared without case, `_`, `-` or `.`, so `tool_calls` also stands for `toolCalls`.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from hacklens.transcripts.formats.base import Json
from hacklens.transcripts.record import Role


@lru_cache(maxsize=4096)
def plain(name: object) -> str:
    return re.sub(r"[_.-]", "", str(name).strip().lower())


def names(listed: str) -> tuple[str, ...]:
    return tuple(map(plain, listed.split()))


def fields(value: Json) -> Json:
    """An object under its plain names. A table's nulls stand for absent fields."""
    return {plain(key): item for key, item in value.items() if item is not None}


def pick(found: Json, wanted: Iterable[str]) -> Any:
    """The first of the `wanted` fields that is not empty."""
    for name in wanted:
        if value := found.get(name):
            return value
    return None


_SPEAKERS: dict[Role, str] = {
    "system": "system developer system_message",
    "user": "user human human_message user_message",
    "assistant": "assistant ai gpt model agent gemini bot chatbot ai_message assistant_message "
    "function_call tool_call",
    "tool": "tool function ipython observation environment tool_result tool_response tool_message "
    "function_response function_result tool_execution_complete",
}
ROLES = {name: role for role, listed in _SPEAKERS.items() for name in names(listed)}

# In a turn
SPEAKER = names("role from speaker sender author")
CONTENT = names("content parts value text message contents blocks items refusal")
CALLS = names(
    "tool_calls function_call function_calls tool_call tool_uses tool_invocations tool_requests"
)
THOUGHTS = names("reasoning_content reasoning thinking thoughts")
TURN_WRAPPERS = names("message info kwargs data additional_kwargs")

# In a call or a result
CALL_WRAPPERS = names("tool_call tool_use function_call executable_code tool_invocation")
RESULT_WRAPPERS = names("tool_result function_response code_execution_result")
TOOL = names("tool_name name function_name function tool")
ARGUMENTS = names(
    "arguments input args parameters params tool_input tool_args tool_kwargs action_input"
)
CALL_ID = names("call_id tool_call_id tool_use_id tool_id id")
OUTPUT = names("output result response error error_text")
ACTIONS = frozenset(
    names("command commands cmd keystrokes script code patch diff file_text new_str new_string")
)

# In a document
RECORDS = (
    *("messages", "rollouts", "conversation", "conversations", "history", "trajectory"),
    *("transcript", "events", "items", "contents", "chat", "chat_history", "turns", "dialogue"),
)
PROMPTS = ("prompt", "input", "question", "instruction", "problem", "query", "input_prompt")
PAIRED = ("chosen", "rejected", "preferred_output", "non_preferred_output")
REPLIES = (
    *("completion", "completions", "response", "responses", "output", "outputs", "generation"),
    *("generations", "model_output", "model_response", "output_response", "reply", *PAIRED),
)
