"""Gives the policy its goal in the form that `PolicySpec.conditioning` names, and reads its predictions."""

from typing import NamedTuple, cast

import numpy as np

from rocket_agent.game import Frame, Interaction, Mask, Point
from rocket_agent.graphs.loop.context import Context
from rocket_agent.parts.capabilities import PredictsTarget, SupportsGoalFrame, SupportsInstruction
from rocket_agent.runs.events import InstructionEvent
from rocket_agent.steps import Interact

_MIN_VISIBILITY = 0.5
_VERBS = {Interaction.HUNT: "kill", Interaction.APPROACH: "go to", Interaction.SWITCH: "switch to"}


class PredictedTarget(NamedTuple):
    """A `TargetPrediction` in pixels."""

    point: Point
    mask: Mask  # the filled box, extended to contain `point`


def set_policy_goal(context: Context, step: Interact, frame: Frame, mask: Mask | None) -> None:
    """Give the policy `mask` in `frame`, or the text of `step`. Does nothing for the other conditionings."""
    spec = context.policy_spec
    if spec.conditioning == "goal_frame" and mask is not None:
        with context.profiler.measure_time("policy"):
            cast(SupportsGoalFrame, context.policy).set_goal_frame(frame, mask, step.interaction)
    elif spec.conditioning == "text":
        instruction = format_instruction(spec.instruction_template, step)
        context.events.emit_event(InstructionEvent(text=instruction))
        with context.profiler.measure_time("policy"):
            cast(SupportsInstruction, context.policy).set_instruction(instruction)


def format_instruction(template: str, step: Interact) -> str:
    """Return `template` with the `INSTRUCTION_FIELDS` of `step`."""
    target, item = (name.replace("#", "").replace("_", " ") for name in (step.target, step.hold or "hand"))
    verb = _VERBS.get(step.interaction, str(step.interaction))
    if step.interaction is Interaction.USE and step.hold:
        verb = f"use {item} on"
    return template.format(verb=verb, interaction=step.interaction, target=target, item=item)


def has_target_prediction(context: Context) -> bool:
    """Return whether the policy's own prediction replaces the tracker's mask."""
    return context.policy_spec.conditioning == "goal_frame" and isinstance(context.policy, PredictsTarget)


def get_predicted_target(context: Context) -> PredictedTarget | None:
    """Return where the policy saw its target in the frame of its last `act`, or None if it did not."""
    if not has_target_prediction(context):
        return None
    prediction = cast(PredictsTarget, context.policy).target_prediction
    if prediction is None or not prediction.visibility >= _MIN_VISIBILITY:
        return None
    height, width = context.frame.shape[:2]
    fractions = np.nan_to_num(np.reshape([*prediction.point, *prediction.box], (3, 2))).clip(0, 1)
    pixels = np.rint(fractions * (width - 1, height - 1)).astype(int)
    (left, top), (right, bottom) = pixels.min(axis=0), pixels.max(axis=0)
    mask = np.zeros((height, width), bool)
    mask[top : bottom + 1, left : right + 1] = True
    return PredictedTarget((int(pixels[0, 0]), int(pixels[0, 1])), mask)
