"""Checks for planners and explorers."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import product

import numpy as np

from rocket_agent.conformance.harness import SEED, ConformanceError, PartHarness
from rocket_agent.errors import InputError, PlanningError, StepError
from rocket_agent.game import FRAME_HEIGHT, FRAME_WIDTH, Interaction, Pose
from rocket_agent.graphs.planners.sources import SourceIndex
from rocket_agent.graphs.planners.validation import PlanSimulator
from rocket_agent.parts import Explorer, Planner, Situation
from rocket_agent.parts.capabilities import SupportsGoalCheck, SupportsViewSelection
from rocket_agent.parts.validation import validate_steps
from rocket_agent.rules import ITEMS, count_matching, expand_tag, parse_items
from rocket_agent.search import Descend, Fetch, LookAround, Move, Search, Tunnel, Walk
from rocket_agent.spatial.memory import SpatialMemory
from rocket_agent.steps import CompletedStep, Goal, Interact, Step

_MAX_STEPS = 200
_VIEW_COUNT = 4


def check_planner(
    planner: Planner, goals: Iterable[str] = ("wooden pickaxe",), *, repeatable: bool = True
) -> None:
    """Check that `planner` reaches each of `goals` under the game's rules, and rejects an impossible one.

    With `repeatable`, the same seed must give the same steps. Raises `ConformanceError` if a check fails.
    """
    harness, sources = PartHarness("planner", planner), SourceIndex()
    parsed_goals = [Goal(text=text, items=parse_items(text)) for text in goals]

    def get_steps(situation: Situation) -> list[Step]:
        output = harness.call_method("plan", situation)
        with harness.translate_errors():
            return validate_steps(output)

    def simulate_goal(goal: Goal) -> list[str]:
        """Simulate the plan for `goal`, replanning when its steps are exhausted, as the agent does."""
        if isinstance(planner, SupportsGoalCheck):
            planner.check_goal(Situation(goal, {}))
        simulator, completed_steps = PlanSimulator({}, sources), list[CompletedStep]()
        while not _has_items(simulator.inventory, goal.items):
            steps = get_steps(Situation(goal, simulator.inventory.copy(), completed_steps=[*completed_steps]))
            harness.assert_condition(
                steps and len(completed_steps) < _MAX_STEPS,
                f"did not reach {goal.text!r}: after {len(completed_steps)} steps "
                f"it holds {dict(simulator.inventory)}. An Interact gathers only what its `until` names.",
            )
            for step in steps:
                try:
                    simulator.apply_step(step)
                except (StepError, InputError) as error:
                    raise ConformanceError(f"The step '{step}' toward {goal.text!r} fails: {error}") from None
                completed_steps.append(CompletedStep.from_step(step))
        harness.assert_condition(
            not get_steps(Situation(goal, simulator.inventory, completed_steps=completed_steps)),
            f"planned more steps when {goal.text!r} was already held. Return none then.",
        )
        return [completed.description for completed in completed_steps]

    harness.check_replay(
        lambda: list(map(simulate_goal, parsed_goals)),
        repeatable,
        "Plan from the situation, not from earlier calls.",
    )
    with suppress(PlanningError, InputError):
        steps = get_steps(Situation(Goal.from_text("bedrock"), {}))
        harness.assert_condition(
            False, f"gave {len(steps)} steps for bedrock, which is unobtainable. Raise PlanningError."
        )
    if isinstance(planner, SupportsViewSelection):
        views = [np.zeros((FRAME_HEIGHT, FRAME_WIDTH, 3), np.uint8)] * _VIEW_COUNT
        choice = harness.call_method("choose_view", "oak log", views)
        harness.assert_condition(
            choice in (None, *range(_VIEW_COUNT)),
            f"chose view {choice!r} of {_VIEW_COUNT}. Return an index from 0, or None.",
        )


def check_explorer(explorer: Explorer, *, repeatable: bool = True) -> None:
    """Check that `explorer` returns a valid move that makes progress, or None, for any search.

    With `repeatable`, the same seed must give the same moves. Raises `ConformanceError` if a check fails.
    """
    harness = PartHarness("explorer", explorer)

    def get_move(search: Search) -> Move | None:
        move = harness.call_method("next_move", search)
        harness.assert_condition(
            isinstance(move, Move | None),
            f"returned {move!r}. Return a move of rocket_agent.search, or None.",
        )
        if isinstance(move, Walk):
            harness.assert_condition(
                np.isfinite([move.x, move.z]).all(), f"returned {move}. x and z must be finite."
            )
        harness.assert_condition(
            not (search.looked and isinstance(move, LookAround)),
            "returned LookAround although search.looked is true. Return another move, or None.",
        )
        harness.assert_condition(
            search.may_dig or not isinstance(move, Descend | Tunnel),
            f"returned {move} although search.may_dig is false. The policy must reach that target unaided.",
        )
        if isinstance(move, Fetch):
            harness.assert_condition(
                all(expand_tag(name) & ITEMS.keys() for name in move.items),
                f"returned {move}. Name items by id or tag, such as stone_pickaxe or #logs.",
            )
            harness.assert_condition(
                not _has_items(search.inventory, move.items),
                f"returned {move} when that was already held, which would loop forever.",
            )
        return move

    harness.check_replay(
        lambda: list(map(get_move, _generate_searches())),
        repeatable,
        "Seed any random state from search.seed.",
    )


def _generate_searches() -> Iterator[Search]:
    """Yield searches above and below ground, with and without supplies, before and after a scan."""
    surface, booleans = Pose(0.5, 70.0, 0.5), (False, True)
    targets = "oak log", "iron ore"
    inventories = dict[str, int](), {"stone_pickaxe": 2, "oak_log": 8, "cobblestone": 32}
    cases = product(targets, inventories, (surface, surface._replace(y=40.0)), booleans, booleans, booleans)
    for seed, (target, inventory, pose, looked, hindered, may_dig) in enumerate(cases, SEED):
        step = Interact(interaction=Interaction.MINE, target=target)
        memory = SpatialMemory(
            visited_positions=[surface.position], descent_start_y=None if pose == surface else surface.y
        )
        yield Search(step, pose, inventory, memory, looked, hindered, seed, may_dig)


def _has_items(inventory: Mapping[str, int], items: Mapping[str, int]) -> bool:
    return all(count_matching(inventory, name) >= count for name, count in items.items())
