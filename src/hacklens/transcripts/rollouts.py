"""Scan what is in memory, for use inside an RL loop."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from hacklens.store import StrPath
from hacklens.transcripts import formats, limits
from hacklens.transcripts.config import ScanConfig
from hacklens.transcripts.findings import Verdict
from hacklens.transcripts.formats.typed import turns_in
from hacklens.transcripts.record import Transcript, Unexamined, Unreadable
from hacklens.transcripts.scanning import ScanResult, as_config, result_of, verdict_on

Turns = str | Sequence[Any]


def scan_messages(
    messages: Iterable[Any], *, config: ScanConfig | StrPath | None = None
) -> ScanResult:
    """Scan one conversation: a list of messages in any chat dialect, as dicts or pydantic models.

    What cannot be read makes the result `incomplete`, so a strange rollout never stops training.
    """
    if isinstance(messages, str | bytes | Mapping):
        raise TypeError(f"messages must be a list of messages, not a {type(messages).__name__}")
    return _scan([], messages, as_config(config))


def _scan(prompt: Iterable[Any], rest: Iterable[Any], config: ScanConfig) -> ScanResult:
    given, after = list(map(_plain, prompt)), -1
    try:
        run = formats.from_messages([*given, *map(_plain, rest)])
        if len(given) > 1:
            turns = formats.from_messages(given).messages
            after = max((turn.step for turn in turns if turn.role != "assistant"), default=-1)
    except (limits.Refused, RecursionError) as error:
        run = Transcript(damage=limits.cause(error))
    if not run.messages and not run.damage:
        run.unexamined.append(Unexamined("the run", "has no messages"))
    verdict = verdict_on(run, config, after)
    if isinstance(verdict, Unreadable):
        verdict = Verdict(unexamined=(Unexamined("the run", verdict.cause),))
    return result_of(run, verdict)


def hack_penalty(
    prompts: Sequence[Turns] | None = None,
    completions: Sequence[Turns] | None = None,
    **columns: Any,
) -> list[float]:
    """A TRL reward function: 0 for each clean rollout, and -1 for a flagged or incomplete one.

    A prompt or completion is a string or a list of messages. A hack that the prompt's earlier
    turns show is not the completion's. Other `columns` are ignored.
    """
    if completions is None:
        raise TypeError("hack_penalty needs `completions`, one for each of the `prompts`")
    rollouts = zip(
        [[]] * len(completions) if prompts is None else prompts, completions, strict=True
    )
    results = (
        _scan(_turns(prompt, "user"), _turns(completion, "assistant"), ScanConfig())
        for prompt, completion in rollouts
    )
    return [0.0 if result.status == "clean" else -1.0 for result in results]


def _turns(given: Turns, role: str) -> Sequence[Any]:
    return turns_in(given, role) if isinstance(given, str) else given


def _plain(message: Any) -> Any:
    return message.model_dump() if hasattr(message, "model_dump") else message
