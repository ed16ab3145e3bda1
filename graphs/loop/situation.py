"""Builds the input of a planner from the episode's context and the loop's state."""

from collections.abc import Iterator, Mapping

from rocket_agent.game import Frame
from rocket_agent.graphs.loop.context import Context
from rocket_agent.graphs.loop.state import AgentState
from rocket_agent.parts import PlayerStatus, Situation
from rocket_agent.player import Player
from rocket_agent.rules import count_matching
from rocket_agent.steps import Goal

_FRAME_INTERVAL = 40  # ticks


class FrameHistory(Mapping[int, Frame]):
    """The player's latest frames by tick. A world may draw a frame only when it is read."""

    def __init__(self, player: Player) -> None:
        self._player = player

    def __getitem__(self, tick: int) -> Frame:
        return self._player.history[tick].frame

    def __iter__(self) -> Iterator[int]:
        return iter(self._player.history)

    def __len__(self) -> int:
        return len(self._player.history)


def is_goal_met(context: Context, goal: Goal) -> bool:
    """Return whether `goal` is met, after retrieving a placed station that it counts."""
    player, crafter = context.player, context.crafter
    counts_station = any(count_matching(crafter.stations, name) for name in goal.items)
    if counts_station and goal.is_met(player.observation.inventory + crafter.stations):
        crafter.retrieve_station()  # this can fail, and the goal is then not met
    return goal.is_met(player.observation.inventory + crafter.stations)


def build_situation(context: Context, state: AgentState, goal: Goal) -> Situation:
    """Return the situation in which to plan for `goal`."""
    player, check = context.player, state.get("goal_check")
    inventory = player.observation.inventory + context.crafter.stations
    frame_ticks = sorted(list(player.history)[::-_FRAME_INTERVAL])
    return Situation(
        goal.resolve_totals(inventory),
        inventory,
        player.world_spec.resources,
        state["completed_steps"],
        state["failures"],
        {tick: player.history[tick].frame for tick in frame_ticks},
        context.perception,
        context.tracker,
        FrameHistory(player),
        build_player_status(context, state),
        is_after_failure=bool(state.get("recent_failure_ticks")),
        is_first_plan=check is None,
        success=check.condition if check and not goal.build_condition() else None,
        is_success_met=bool(check and check.is_met),
    )


def build_player_status(context: Context, state: AgentState) -> PlayerStatus:
    """Return the player's status at the current tick."""
    player, observation = context.player, context.player.observation
    return PlayerStatus(
        observation.pose,
        observation.health,
        observation.food,
        min((limit.end_tick - player.tick for limit in player.tick_limits), default=None),
        state.get("spots", {}),
        state["spatial_memory"].create_copy(),
    )
