"""Scene randomization: `vary` samples values by seed, and `${...}` substitutes them into commands."""

import ast
import hashlib
import operator
import re
from collections.abc import Mapping
from typing import Annotated, Any, TypeAlias

from pydantic import BeforeValidator, Field, StringConstraints

from rocket_agent.config.schema import parse_range
from rocket_agent.config.yaml_loader import MAX_SCALAR_LENGTH

MAX_CHOICES = 1000
MAX_EXPRESSION_LENGTH = 80  # characters
_PLACEHOLDER = re.compile(r"\$\{([^$}]*)\}")
_OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul}


def _expand_range(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return value
    first, last = parse_range(str(value))
    if last - first >= MAX_CHOICES:
        raise ValueError(f"a range may hold at most {MAX_CHOICES} values")
    return tuple(range(first, last + 1))


Variable: TypeAlias = Annotated[str, StringConstraints(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
_Number: TypeAlias = Annotated[int, Field(gt=-(10**18), lt=10**18)]
_Words: TypeAlias = Annotated[str, StringConstraints(max_length=100, pattern=r"^[^$\p{C}\p{Zl}\p{Zp}]+$")]
Choices: TypeAlias = Annotated[
    tuple[_Number | _Words, ...], BeforeValidator(_expand_range), Field(min_length=1, max_length=MAX_CHOICES)
]


def sample_variables(variables: Mapping[str, Choices], seed: int) -> dict[str, int | str]:
    """Return one value of each of `variables` for `seed`.

    A hash makes each value independent of the Python version and of the other variables.
    """
    return {
        name: choices[int.from_bytes(hashlib.sha256(f"{seed} {name}".encode()).digest()) % len(choices)]
        for name, choices in variables.items()
    }


def substitute_variables(command: str, values: Mapping[str, int | str]) -> str:
    """Return `command` with each `${name}` or `${side * (far + 2)}` evaluated on `values`.

    Raises:
        ValueError: An expression is malformed, unsupported or too long, or has an unknown variable.
    """

    def expand_placeholder(match: re.Match[str]) -> str:
        if len(match[1]) > MAX_EXPRESSION_LENGTH:
            raise ValueError(f"an expression may be at most {MAX_EXPRESSION_LENGTH} characters long")
        try:
            text = str(_evaluate_expression(ast.parse(match[1].strip(), mode="eval").body, values))
        except SyntaxError:
            raise ValueError(f"{match[0]} is not an expression") from None
        if len(text) > MAX_SCALAR_LENGTH:
            raise ValueError(f"{match[0]} expands past the limit of {MAX_SCALAR_LENGTH:,} characters")
        return text

    expanded = _PLACEHOLDER.sub(expand_placeholder, command)
    if "${" in expanded:
        raise ValueError("a `${` is never closed")
    return expanded


def _evaluate_expression(node: ast.expr, values: Mapping[str, int | str]) -> int | str:
    def evaluate_integer(operand: ast.expr) -> int:
        if not isinstance(value := _evaluate_expression(operand, values), int):
            raise ValueError(f"{ast.unparse(operand)} is a string, so it cannot be an arithmetic operand")
        return value

    match node:
        case ast.Constant(int(value)):
            return value
        case ast.Name(name) if name in values:
            return values[name]
        case ast.Name(name):
            raise ValueError(f"{name!r} is not listed among the variables: {', '.join(values) or 'none'}")
        case ast.UnaryOp(ast.USub(), operand):
            return -evaluate_integer(operand)
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            return _OPERATORS[type(sign)](evaluate_integer(left), evaluate_integer(right))
    raise ValueError(f"{ast.unparse(node)} is not made of variables, whole numbers, +, - and *")
