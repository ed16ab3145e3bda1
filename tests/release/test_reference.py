"""The manual's reference tables match the code's keys, events and fields."""

import re
from dataclasses import fields
from pathlib import Path
from typing import get_args, get_type_hints

from support.flat_scene import make_flat_scene

from rocket_agent import Agent, Result, Task
from rocket_agent.graphs import AgentState, build_graph
from rocket_agent.parts.specs import WorldSpec
from rocket_agent.runs.events import EVENT_TYPES, StopReason, TraceEvent
from rocket_agent.settings import ASSIST_NAMES

DOCS_DIRECTORY = Path(__file__).parents[2] / "docs"


def read_table(page, first_header):
    """Return the body rows of the table whose first header is `first_header`, as identifiers per cell."""
    text = (DOCS_DIRECTORY / page).read_text()
    (body,) = re.findall(rf"^\| {re.escape(first_header)} \|.*\n.*\n((?:\|.*\n)+)", text, re.MULTILINE)
    return [[re.findall(r"`(\w+)[^`]*`", cell) for cell in row.split("|")[1:-1]] for row in body.splitlines()]


def read_first_column(page, first_header):
    return sorted(name for row in read_table(page, first_header) for name in row[0])


def test_state_table_lists_every_key():
    assert read_first_column("graph-reference.md", "Key") == sorted(get_type_hints(AgentState))


def test_state_table_lists_every_stop_reason():
    (values,) = [row[1] for row in read_table("graph-reference.md", "Key") if row[0] == ["stop_reason"]]
    assert [value for value in values if value != "interval"] == list(get_args(StopReason))


def test_event_table_lists_every_event_and_field():
    documented = [(*row[0], sorted(row[1])) for row in read_table("graph-reference.md", "Event")]
    expected = [
        (name, sorted(model.model_fields.keys() - TraceEvent.model_fields.keys()))
        for name, model in EVENT_TYPES.items()
    ]
    assert sorted(documented) == sorted(expected)


def test_context_table_lists_existing_members():
    rows = read_table("graph-reference.md", "Member")
    with Agent("oracle").episode(Task(scene=make_flat_scene())) as episode:
        members = {name: getattr(episode.context, name) for row in rows for name in row[0]}
    for (name, *_), described_names in rows:
        if name in ("player", "perception", "crafter"):
            assert set(described_names) - {"controller", "StepError"} <= set(dir(members[name]))


def test_node_tables_list_every_node_and_default_route():
    graph = build_graph()
    assert read_first_column("concepts.md", "Node") == sorted(graph.nodes)
    routes = {name: row[1] for row in read_table("graph.md", "Replaced node") for name in row[0]}
    assert routes == {
        name: ["next_node" if route.is_inserted else route.default_node or "goto"]
        for name, route in graph.routes.items()
    }


def test_assist_table_lists_every_assist():
    assert read_first_column("concepts.md", "Assist") == sorted(ASSIST_NAMES)


def test_result_table_lists_every_key():
    assert read_first_column("cli.md", "Result key") == sorted(Result.model_fields)


def test_world_spec_table_lists_every_field():
    assert read_first_column("parts.md", "`WorldSpec` field") == sorted(
        each.name for each in fields(WorldSpec)
    )
