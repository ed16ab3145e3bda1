"""Secrets in a custom graph's state, and damaged rows in `checkpoints.sqlite`."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass
from typing import NamedTuple, TypedDict

import pytest
from support.flat_scene import make_flat_scene

from rocket_agent import Agent, InputError, Task
from rocket_agent.graphs.loop.serialization import StateSerializer
from rocket_agent.graphs.runtime.secret_masking import SecretMaskingSerializer
from rocket_agent.tasks.build import obtain

SECRET = "sk-a8F3kQ92mZ"


@dataclass(frozen=True)
class Login:
    text: str


class Header(NamedTuple):
    text: str


class LoginState(TypedDict):
    value: Login | Header


@pytest.mark.parametrize("value", [Login(SECRET), Header(SECRET), {SECRET}, {SECRET: 1}])
def test_secret_is_masked_in_each_container(value):
    serializer = SecretMaskingSerializer(StateSerializer(LoginState), {"key": SECRET})
    serialized = serializer.dumps_typed({"value": value})
    assert SECRET.encode() not in serialized[1]
    assert serializer.loads_typed(serialized) == {"value": value}


@pytest.mark.parametrize("assignment", ["type = 'x'", "metadata = '{'", "type = CAST(x'ff' AS TEXT)"])
def test_damaged_row_raises_input_error(tmp_path, assignment):
    agent, task = (
        Agent("oracle"),
        Task(scene=make_flat_scene(oak_log=1), steps={"a": obtain("oak_planks", approve=True)}),
    )
    assert agent.run(task, out=tmp_path, video=False).paused
    with closing(sqlite3.connect(tmp_path / "checkpoints.sqlite")) as connection, connection:
        connection.execute(f"UPDATE checkpoints SET {assignment}")
    with pytest.raises(InputError, match="Cannot read"):
        agent.resume(tmp_path)
