"""Checks for the parts that receive frames: localizers, trackers and policies."""

import math
from copy import deepcopy
from itertools import cycle, product
from typing import Any

import numpy as np

from rocket_agent.conformance.clip import Clip, render_voxel_clip
from rocket_agent.conformance.harness import SEED, PartHarness, is_deep_equal
from rocket_agent.errors import InputError
from rocket_agent.game import HOTBAR_SLOTS, Action, Frame, Interaction, Mask, Point
from rocket_agent.parts import Cue, Localizer, Policy, Tracker
from rocket_agent.parts.capabilities import PredictsTarget, SupportsActionRecord, TargetPrediction
from rocket_agent.parts.specs import get_policy_spec
from rocket_agent.parts.validation import validate_action, validate_mask, validate_points

# The agent queries these targets regardless of the plan.
_IMPLICIT_TARGETS = ("dropped item", "lava")


def check_localizer(localizer: Localizer, clip: Clip | None = None, *, repeatable: bool = True) -> None:
    """Check that the points of `localizer` are inside the frame, and that the first is on the target.

    Args:
        localizer: The part to check.
        clip: The test frames. By default, an oak log in the voxel world.
        repeatable: Whether the same seed must give the same output.

    Raises:
        ConformanceError: A check failed.
    """
    harness = PartHarness("localizer", localizer)
    clip = clip or render_voxel_clip(localizer)

    def locate_target(frame: Frame, description: str) -> list[Point]:
        output = harness.call_method("locate", frame, description)
        output = list(output) if hasattr(output, "__next__") else output
        with harness.translate_errors():
            points = validate_points(output, frame)
        height, width = frame.shape[:2]
        harness.assert_condition(
            output is None or len(points) == len(output),
            f"gave {output}, which is not all inside the {width}×{height} frame. Points are (x, y).",
        )
        return points

    def run_sequence() -> list[list[Point]]:
        return [locate_target(frame, clip.target) for frame in clip.frames[:2]]

    points = locate_target(clip.frames[0], clip.target)
    harness.assert_condition(
        points and clip.mask[points[0][::-1]],
        f"gave {points} for {clip.target!r}, which is within {clip.box}. Points are (x, y) in pixels from "
        "the top left, best first. If it is meant for other images or targets, pass a Clip of your own.",
    )
    for target in _IMPLICIT_TARGETS:
        try:
            locate_target(clip.frames[0], target)
        except InputError:  # the localizer does not support this description
            continue
        except Exception as error:
            error.add_note(f"The agent asks any localizer for {target!r}. Return [] or raise InputError.")
            raise
    harness.check_replay(
        run_sequence, repeatable, "Seed any random state in begin(episode), from episode.seed."
    )


def check_tracker(tracker: Tracker, clip: Clip | None = None, *, repeatable: bool = True) -> None:
    """Check that the masks of `tracker` match the frame and the cue, and that `start` clears its state.

    `clip` and `repeatable` are as for `check_localizer`. Raises `ConformanceError` if a check fails.
    """
    harness = PartHarness("tracker", tracker)
    clip = clip or render_voxel_clip(tracker)
    first, *remaining_frames = clip.frames
    height, width = first.shape[:2]

    def call_tracker(method: str, frame: Frame, *cue: Cue) -> Mask | None:
        previous_count = tracker.model_frames
        output = harness.call_method(method, frame, *cue)
        harness.assert_condition(
            tracker.model_frames >= previous_count,
            f"lowered model_frames in {method}(). It is a running total over the tracker's whole life.",
        )
        with harness.translate_errors():
            return validate_mask(output, frame)

    def track_clip(cue: Cue) -> list[Mask | None]:
        masks = [call_tracker("start", first, cue)]
        copies = deepcopy(masks)
        masks += [call_tracker("track", frame) for frame in remaining_frames]
        harness.assert_condition(
            is_deep_equal(masks[0], copies[0]), "overwrote a mask that it had returned. Return a new array."
        )
        return masks

    def run_sequence() -> list[Mask | None]:
        masks = track_clip(Cue(points=(clip.point,)))
        call_tracker(
            "start", clip.frames[-1], Cue(points=((width // 8, height * 3 // 4),))
        )  # a different object
        return masks

    cues = Cue(points=(clip.point,)), Cue(points=(clip.point,), negatives=((0, 0),)), Cue(box=clip.box)
    for cue in cues:
        mask = call_tracker("start", first, cue)
        harness.assert_condition(
            mask is not None and np.any(mask & clip.mask),
            f"marked none of the {clip.target} within {clip.box}, given {cue}. "
            "A cue is in (x, y) pixels, and a mask is indexed [y, x].",
        )
    harness.check_replay(
        run_sequence, repeatable, "start() must forget everything about earlier objects and frames."
    )


def check_policy(policy: Policy, clip: Clip | None = None, *, repeatable: bool = True) -> None:
    """Check that `policy` returns a valid action for any prompt, and that `reset` clears and seeds it.

    It is prompted with the interactions and the conditioning of its `PolicySpec`. `clip` and `repeatable`
    are as for `check_localizer`. Raises `ConformanceError` if a check fails.
    """
    harness = PartHarness("policy", policy)
    spec = get_policy_spec(policy)
    declared = spec.interactions
    interactions = [interaction for interaction in Interaction if interaction in declared]
    harness.assert_condition(
        interactions and len(interactions) == len(declared),
        f"declares interactions={sorted(map(str, declared))}. List one or more of {', '.join(Interaction)}.",
    )
    clip = clip or render_voxel_clip(policy)

    def get_action(*prompt: Any) -> Action:
        output = harness.call_method("act", *prompt)
        with harness.translate_errors():
            action = validate_action(output)
        harness.assert_condition(
            math.isfinite(action.pitch) and math.isfinite(action.yaw),
            f"turned by ({action.pitch}, {action.yaw}). pitch and yaw are finite numbers of degrees.",
        )
        harness.assert_condition(
            action.hotbar is None or action.hotbar in range(HOTBAR_SLOTS),
            f"pressed hotbar={action.hotbar!r}. Slots run from 0 to {HOTBAR_SLOTS - 1}, and None is no key.",
        )
        if isinstance(policy, SupportsActionRecord):
            harness.call_method("record_action", action)
        if isinstance(policy, PredictsTarget) and (prediction := policy.target_prediction) is not None:
            harness.assert_condition(
                isinstance(prediction, TargetPrediction) and 0 <= prediction.visibility <= 1,
                f"has target_prediction={prediction}. Use a TargetPrediction with a visibility of 0 to 1.",
            )
        return action

    def get_goal_action(frame: Frame, interaction: Interaction) -> Action:
        if spec.conditioning == "goal_frame":
            harness.call_method("set_goal_frame", clip.frames[0], clip.mask, interaction)
        elif spec.conditioning == "text":
            harness.call_method("set_instruction", f"{interaction} {clip.target}")
        return get_action(frame, None, interaction)

    def run_sequence() -> list[Action]:
        policy.reset(SEED)
        if spec.conditioning != "mask":
            return [get_goal_action(*prompt) for prompt in zip(cycle(clip.frames), interactions)]
        prompts = product([*interactions, None], [clip.mask, None])
        return [get_action(frame, mask, kind) for frame, (kind, mask) in zip(cycle(clip.frames), prompts)]

    harness.check_replay(run_sequence, repeatable, "reset(seed) must clear its memory and seed its sampling.")
