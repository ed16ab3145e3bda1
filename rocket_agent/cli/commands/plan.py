"""`rocket-agent plan`: print the steps toward a goal without starting a world."""

from typing import Annotated

import typer

from rocket_agent import registry
from rocket_agent.cli.options import JsonFlag, add_settings_flags
from rocket_agent.cli.output import console, print_json
from rocket_agent.errors import InputError
from rocket_agent.settings import Settings


@add_settings_flags("world", "planner")
def plan(
    goal: Annotated[str, typer.Argument(help='Such as "iron pickaxe" or "two torches and a chest".')],
    settings: Settings,
    have: Annotated[
        str | None, typer.Option(metavar="ITEMS", help='Starting items, such as "3 oak logs and a furnace".')
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Print the steps toward a goal, without starting a world."""
    from rocket_agent.parts import Situation
    from rocket_agent.parts.capabilities import SupportsGoalCheck
    from rocket_agent.parts.specs import get_world_spec
    from rocket_agent.parts.validation import validate_steps
    from rocket_agent.rules.names import validate_goal_text
    from rocket_agent.steps import Goal

    validate_goal_text(goal)
    resources = get_world_spec(registry.load_factory("world", settings.world)).resources
    inventory = _parse_starting_items(have) if have else {}
    situation = Situation(Goal.from_text(goal).resolve_totals(inventory), inventory, resources)
    planner = settings.build_part("planner")
    if isinstance(planner, SupportsGoalCheck):
        planner.check_goal(situation)
    steps = validate_steps(planner.plan(situation))

    if as_json:
        # `exclude_unset` omits the many fields of a condition that a step does not set.
        serialized_steps = [
            {"kind": step.kind, **step.model_dump(mode="json", exclude_unset=True)} for step in steps
        ]
        print_json({"goal": goal, "steps": serialized_steps})
    elif not steps:
        console.print("Nothing to do: the goal is already met.")
    else:
        for number, step in enumerate(steps, start=1):
            console.print(f"{number:>2}. {step}")


def _parse_starting_items(text: str) -> dict[str, int]:
    from rocket_agent.rules import expand_tag, parse_items

    items = parse_items(text)
    for name in items:
        if name.startswith("#"):
            example = min(sorted(expand_tag(name)), key=len)
            raise InputError(
                f"--have takes exact items, such as {example}, and {name} could be any of several."
            )
    return items
