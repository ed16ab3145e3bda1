"""The executor of `Place`."""

import math
from collections.abc import Sequence
from typing import Any

from rocket_agent.conditions import COUNTER_GROUPS, Condition
from rocket_agent.errors import StepError
from rocket_agent.game import Interaction
from rocket_agent.graphs.loop.context import Context
from rocket_agent.graphs.loop.state import AgentState
from rocket_agent.graphs.steps.placement import is_off_target, is_placed
from rocket_agent.rules import count_matching
from rocket_agent.spatial.block_grid import get_cell, offset_cell
from rocket_agent.steps import Interact, Place, Step


def execute_place(
    context: Context, state: AgentState, step: Place, data: dict[str, Any]
) -> Sequence[Step] | None:
    """Fill the cells `step.at` by script, or return the interaction that places on `step.target`."""
    context.crafter.retrieve_station()
    if step.target is None:
        _fill_cells(context, step)
        return None
    observation, read_blocks = context.player.observation, context.read_blocks
    use_count = count_matching(observation.counters.get(COUNTER_GROUPS["used"], {}), step.item)
    if (remaining_count := data.setdefault("final_use_count", use_count + step.count) - use_count) > 0:
        until = Condition(used={step.item: remaining_count})
        return [Interact(interaction=Interaction.USE, target=step.target, until=until, hold=step.item)]
    if read_blocks and is_off_target(
        step.item, step.target, get_cell(observation.pose.position), read_blocks
    ):
        raise StepError(f"The {step.item} was placed, but does not touch {step.target}.")
    return None


def _fill_cells(context: Context, step: Place) -> None:
    player_cell, read_blocks = get_cell(context.crafter.wait_until_stationary()), context.read_blocks
    # Low before high, and far before near, so that no block occludes the cell of a later one.
    offsets = sorted(set(step.at), key=lambda offset: (offset[1], -math.hypot(offset[0], offset[2]), offset))
    for offset in offsets:
        cell = offset_cell(player_cell, offset)
        block_before = read_blocks([cell])[cell] if read_blocks else ""
        context.crafter.place_blocks(step.item, [cell])
        if read_blocks and not is_placed(step.item, block_before, block_after := read_blocks([cell])[cell]):
            raise StepError(
                f"The {step.item} was placed outside the cell {list(offset)}, which holds {block_after}. "
                "The cell must be empty and in plain view, with a full block under it."
            )
