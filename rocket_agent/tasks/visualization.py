"""Renders a task graph as a tree for terminals, or as a Mermaid flowchart."""

import re
from collections.abc import Iterator, Mapping

from rich.text import Text
from rich.tree import Tree

from rocket_agent.tasks.step import TaskStep, sort_steps


def render_tree(steps: Mapping[str, TaskStep], tree: Tree) -> Tree:
    """Add `steps` to `tree` in execution order, and return `tree`."""
    for name in sort_steps(steps):
        _add_branch(tree, name, steps[name])
    return tree


def _add_branch(tree: Tree, name: str, step: TaskStep) -> None:
    notes = [f"after {', '.join(step.after)}"] * bool(step.after) + step.option_descriptions
    branch = tree.add(
        Text.assemble((name, "bold"), f"  {step}", (f"  ({'; '.join(notes)})" * bool(notes), "dim"))
    )
    render_tree(step.steps, branch)
    if step.fallback:
        _add_branch(branch, "fallback", step.fallback)


def render_mermaid(steps: Mapping[str, TaskStep]) -> str:
    """Return the flowchart of `steps`. A solid arrow is an `after`, and a dotted one the execution order."""
    return "\n    ".join(["flowchart TD", *_render_steps(steps, "s")]) + "\n"


def _render_steps(steps: Mapping[str, TaskStep], prefix: str) -> Iterator[str]:
    ids = {name: f"{prefix}_{number}" for number, name in enumerate(sort_steps(steps))}
    previous = None
    for name, node_id in ids.items():
        yield from _render_node(name, steps[name], node_id)
        yield from (f"{ids[dependency]} --> {node_id}" for dependency in steps[name].after)
        if previous is not None and previous not in steps[name].after:
            yield f"{ids[previous]} -.-> {node_id}"
        previous = name


def _render_node(name: str, step: TaskStep, node_id: str) -> Iterator[str]:
    if step.steps:
        yield f'subgraph {node_id}["{_escape_label(", ".join([name, *step.option_descriptions]))}"]'
        yield from (f"    {line}" for line in _render_steps(step.steps, node_id))
        yield "end"
    else:
        yield f'{node_id}["{"<br>".join(map(_escape_label, [name, str(step), *step.option_descriptions]))}"]'
    if step.fallback:
        yield from _render_node("fallback", step.fallback, f"{node_id}_f")
        yield f"{node_id} -. fails .-> {node_id}_f"


def _escape_label(text: str) -> str:
    return re.sub(r"[^\w ,.:()/+-]", lambda match: f"#{ord(match[0])};", text)
