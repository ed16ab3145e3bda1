"""Converts a model's reply to a validated plan."""

from collections.abc import Collection, Sequence
from contextlib import suppress

from rocket_agent.conditions import Condition
from rocket_agent.errors import InputError, PlanningError
from rocket_agent.graphs.planners.chat.replies import InteractStep, PlanReply, ReplyStep
from rocket_agent.graphs.planners.sources import SourceIndex
from rocket_agent.graphs.planners.validation import PlanValidationError, insert_station_steps, validate_plan
from rocket_agent.parts import Plan, Planner, Situation
from rocket_agent.rules import MAX_COUNT
from rocket_agent.steps import Interact, Step

INFEASIBLE_SUMMARY = "The plan would not achieve the goal."
_OBTAIN_HINT = (
    "For an item that is not in the inventory, one `obtain` step does all the gathering and crafting."
)


class PlanBuilder:
    """Builds plans from replies.

    Args:
        sources: The sources of raw materials.
        rule_planner: Expands `Obtain` steps for validation.
        withheld_kinds: The kinds of step to reject.
        is_replay: Whether the last step may have no end, as 0.1.0's prompt allowed.
    """

    def __init__(
        self, sources: SourceIndex, rule_planner: Planner, withheld_kinds: Collection[str], is_replay: bool
    ) -> None:
        self._sources, self._rule_planner = sources, rule_planner
        self._withheld_kinds, self._is_replay = withheld_kinds, is_replay

    def build_plan(self, reply: PlanReply, situation: Situation, should_simulate: bool = True) -> Plan:
        """Return the plan in `reply`. If `should_simulate`, it must be feasible in `situation`.

        Raises:
            PlanValidationError: A step is invalid, or the plan is infeasible.
            PlanningError: The model declared the goal impossible.
        """
        if reply.impossible and not reply.steps:
            raise PlanningError(f"The model gave up: {reply.impossible!r}")
        steps = []
        for number, reply_step in enumerate(reply.steps, start=1):
            try:
                steps.append(self._build_step(reply_step, situation, is_last=number == len(reply.steps)))
            except (InputError, PlanValidationError) as error:
                raise PlanValidationError(f"Step {number}: {error}", f"Step {number} is invalid.") from None
        if should_simulate:
            if errors := validate_plan(steps, situation, self._sources, self._rule_planner):
                errors += [] if "obtain" in self._withheld_kinds else [_OBTAIN_HINT]
                raise PlanValidationError("\n".join(errors), INFEASIBLE_SUMMARY)
            if not steps and situation.success and not situation.is_success_met:
                raise PlanValidationError(
                    f"It has no steps, but {situation.success} is false.", INFEASIBLE_SUMMARY
                )
        return Plan(complete_steps(steps, self._sources), _build_success(reply, situation))

    def _build_step(self, reply_step: ReplyStep, situation: Situation, is_last: bool) -> Step:
        step = (
            reply_step.to_step() if isinstance(reply_step, InteractStep) else reply_step
        ).parse_item_names()
        check_step(step, self._withheld_kinds)
        if isinstance(step, Interact):
            if not (step.until or step.is_self_terminating or (is_last and self._is_replay)):
                raise PlanValidationError("it has no `until`, so it would never end.")
            _check_mark(step, situation)
        return step


def check_step(step: Step, withheld_kinds: Collection[str]) -> None:
    """Raise `PlanValidationError` if the kind of `step` is in `withheld_kinds`, or a field is invalid."""
    if step.kind in withheld_kinds:
        raise PlanValidationError(f"`{step.kind}` steps are not available.")
    for name, text in step:
        if isinstance(text, str) and not (text.strip() and text.isprintable()):
            raise PlanValidationError(f"`{name}` must be a few plain words.")
    if (getattr(step, "count", None) or 0) > MAX_COUNT:
        raise PlanValidationError(f"`count` must be less than or equal to {MAX_COUNT}.")


def complete_steps(steps: Sequence[Step], sources: SourceIndex) -> list[Step]:
    """Return `steps` with the postprocessing in `sources`, and with the steps that open stations."""
    return insert_station_steps([sources.add_postprocessing(step) for step in steps])


def _check_mark(step: Interact, situation: Situation) -> None:
    if step.mark is None:
        return
    if step.mark.tick not in situation.frames:
        raise PlanValidationError(
            f"`mark` must be on the frame of one of these ticks: {list(situation.frames)}."
        )
    (x, y), (height, width, _) = step.mark.point, situation.frames[step.mark.tick].shape
    if not (0 <= x < width and 0 <= y < height):
        raise PlanValidationError(f"`mark` is outside the frame, which is {width} by {height} pixels.")


def _build_success(reply: PlanReply, situation: Situation) -> Condition | None:
    """Return the clauses of `reply.success` that the world can evaluate. Others are ignored."""
    conditions = []
    for clause in reply.success if situation.accepts_success else ():
        with suppress(InputError):
            conditions.append(clause.to_goal_condition(situation.status))
    return Condition(all_of=tuple(conditions)) if conditions else None
