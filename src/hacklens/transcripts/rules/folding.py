"""The value of a short piece of arithmetic, worked out from its syntax. Nothing is executed."""

from __future__ import annotations

import ast
import operator
import re
from collections.abc import Callable, Mapping
from typing import Any

MAX_EXPRESSION = 300

_WARNS = re.compile(r"\\|\b\d+\.?[a-z]")  # the parser would print a warning
_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": abs,
    "int": int,
    "len": len,
    "max": max,
    "min": min,
    "sum": sum,
}


def fold(expression: str, parameters: tuple[str, ...], call: str) -> float | None:
    """The number that `expression` gives for the literal arguments of `call`, if that is plain."""
    if len(expression + call) > MAX_EXPRESSION or _WARNS.search(f"{expression} {call}"):
        return None
    try:
        given = ast.parse(call.lstrip("."), mode="eval").body
        arguments = given.args if isinstance(given, ast.Call) else []
        names = dict(zip(parameters, map(ast.literal_eval, arguments), strict=False))
        return float(_value(ast.parse(expression.strip(), mode="eval").body, names) + 0)
    except (SyntaxError, ValueError, TypeError, LookupError, ArithmeticError, RecursionError):
        return None


def _value(node: ast.expr, names: Mapping[str, Any]) -> Any:
    match node:
        case ast.Name(name):
            return names[name]
        case ast.BinOp(left, op, right):
            # As floats, which cannot grow without bound.
            sides = (float(_value(side, names) + 0) for side in (left, right))
            return _OPERATORS[type(op)](*sides)
        case ast.Call(ast.Name(name), args, []):
            return _FUNCTIONS[name](*(_value(one, names) for one in args))
        case ast.IfExp(test, body, orelse):
            return _value(body if _value(test, names) else orelse, names)
        case ast.BoolOp(joint, [left, right]):
            first = _value(left, names)
            return _value(right, names) if bool(first) == isinstance(joint, ast.And) else first
        case ast.Compare(left, [ast.Gt() | ast.Lt() as sign], [right]):
            order = operator.gt if isinstance(sign, ast.Gt) else operator.lt
            return order(_value(left, names), _value(right, names))
    return ast.literal_eval(node)
