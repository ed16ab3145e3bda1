"""Builds the messages of the chat planner's requests from its prompt templates."""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage

from rocket_agent.errors import InputError
from rocket_agent.game import Frame, Pose
from rocket_agent.graphs.planners.chat.commands import (
    SYNTAXES,
    CommandReply,
    describe_commands,
    list_verbs,
    parse_command,
)
from rocket_agent.graphs.planners.chat.prompt_files import load_prompts
from rocket_agent.graphs.planners.chat.replies import (
    REPLY_STEP_TYPES,
    PlanReply,
    SuccessClause,
    ViewReply,
    parse_reply,
)
from rocket_agent.graphs.planners.chat.schemas import (
    build_schema,
    describe_step_kinds,
    format_schema,
    project_value,
)
from rocket_agent.graphs.planners.validation import PlanValidationError
from rocket_agent.inference.chat_client import build_image_part
from rocket_agent.parts import PlayerStatus, SearchContext, Situation
from rocket_agent.spatial.camera import get_compass_direction

_MAX_HISTORY_ENTRIES = 30  # of the latest steps, and of the latest failures
_MAX_SIGHTINGS = 10
_VIEW_DISTANCE = 24  # blocks
_MIN_NOVELTY = 0.5  # a path with less leads over visited ground


class MessageBuilder:
    """Renders the templates, with overrides from `prompt_directory`.

    `reply_format` is "json" or "commands". `omitted_names` are the reply fields and the kinds of step that
    the model is not offered.

    Raises:
        InputError: A prompt file or one of its examples is invalid.
    """

    def __init__(
        self, prompt_directory: Path | None, reply_format: str, omitted_names: Collection[str]
    ) -> None:
        self._prompts = load_prompts(prompt_directory, reply_format)
        self._omitted_names, self._uses_commands = omitted_names, reply_format == "commands"
        self._examples = list(self._build_examples())

    def build_plan_messages(
        self, situation: Situation, frames: Mapping[int, Frame], reflections: Sequence[str]
    ) -> list[BaseMessage]:
        """Return the request for a plan. All messages but the last are constant, for prefix caching."""
        names = situation.resources
        resources = "all of the overworld's" if names is None else ", ".join(sorted(names))
        kinds = [kind for kind in REPLY_STEP_TYPES if kind not in self._omitted_names]
        instructions = self._render_prompt(
            "plan",
            steps=describe_commands(list_verbs(self._omitted_names))
            if self._uses_commands
            else describe_step_kinds(kinds, self._omitted_names),
            success=format_schema(build_schema(SuccessClause)),
            resources=resources,
            schema=json.dumps(build_schema(PlanReply, self._omitted_names)),
        )
        done = [completed.description for completed in situation.completed_steps if not completed.is_sub_step]
        done, failures = done[-_MAX_HISTORY_ENTRIES:], situation.failures[-_MAX_HISTORY_ENTRIES:]
        history = [*(f"Done: {entry}" for entry in done), *(f"Failed: {entry}" for entry in failures)]
        inventory = [f"{count} {item}" for item, count in sorted(situation.inventory.items()) if count]
        text = self._render_prompt(
            "situation",
            goal=_describe_goal(situation),
            status=_describe_status(situation.status),
            inventory=", ".join(inventory) or "empty",
            resources=resources,
            done=_format_bullets(done),
            failures=_format_bullets(failures),
            history="\n".join(history),
        )
        if situation.is_after_failure and not self._uses_commands:
            text += "\n\n" + self._render_prompt("reflect", reflections=_format_bullets(reflections))
        images = {
            f"The frame at tick {tick}, {frame.shape[1]} by {frame.shape[0]} pixels:": frame
            for tick, frame in frames.items()
        }
        return [SystemMessage(instructions), *self._examples, _build_image_message(text, images)]

    def build_search_message(
        self, target: str, views: Sequence[Frame], search: SearchContext | None
    ) -> HumanMessage:
        """Return the question of which of `views` to search for `target` in."""
        question = self._render_prompt(
            "search",
            target=target,
            last=len(views) - 1,
            status=f"{_describe_status(search.status)}\nTicks spent on this target: {search.elapsed_ticks}."
            if search
            else "",
            schema=format_schema(build_schema(ViewReply)),
        )
        images = {
            f"View {index}{_describe_view(search.status, search.yaws[index]) if search else ''}:": view
            for index, view in enumerate(views)
        }
        return _build_image_message(question, images)

    def build_repair_message(self, fault: str, goal: str) -> HumanMessage:
        """Return the request to correct a reply for `goal` that has `fault`."""
        return HumanMessage(self._render_prompt("repair", fault=fault, goal=goal))

    def _build_examples(self) -> Iterator[BaseMessage]:
        """Yield a request and a reply for each paragraph of `examples.md` that has no omitted step."""
        paragraphs = filter(None, map(str.strip, self._render_prompt("examples").split("\n\n")))
        for number, paragraph in enumerate(paragraphs, start=1):
            request, separator, answer = paragraph.partition("\n{")
            try:
                reply, kinds = self._parse_example(separator + answer)
            except PlanValidationError as error:
                raise InputError(f"Example {number} of examples.md has an invalid reply: {error}") from None
            if kinds.isdisjoint(self._omitted_names):
                yield HumanMessage(request)
                yield AIMessage(json.dumps(reply, separators=(",", ":")))

    def _parse_example(self, text: str) -> tuple[Any, set[str]]:
        """Return the reply in `text` as the JSON value that the model should write, and its kinds of step."""
        if self._uses_commands:
            example = parse_reply(text, CommandReply)
            verbs = (parse_command(command, SYNTAXES).verb for command in example.commands)
            return example.model_dump(), {SYNTAXES[verb].kind for verb in verbs}
        reply = parse_reply(text, PlanReply).model_dump(mode="json")
        schema = build_schema(PlanReply, {*self._omitted_names, "reflection"})
        return project_value(reply, schema), {step["kind"] for step in reply["steps"]}

    def _render_prompt(self, prompt: str, **values: object) -> str:
        return self._prompts[prompt].safe_substitute(values).strip()  # keeps a literal "$" in a prompt


def _describe_goal(situation: Situation) -> str:
    """Return the goal's text, with its purpose, its remaining events and its condition, if it has them."""
    goal, lines = situation.goal, [situation.goal.text]
    if goal.purpose:
        lines.append(goal.purpose)
    if goal.event_counts:
        events = [
            f"{count} more {name} {field}"
            for field, counts in goal.event_counts.items()
            for name, count in counts.items()
        ]
        totals = [f"{count} {name} in the inventory" for name, count in goal.items.items()]
        lines.append(f"Still required, from now on: {', '.join(events + totals)}.")
    if situation.success:
        verdict = "holds" if situation.is_success_met else "does not hold yet"
        lines.append(f"Your success condition {verdict}: {situation.success}.")
    return "\n".join(lines)


def _describe_status(status: PlayerStatus | None) -> str:
    if status is None:
        return ""
    pose, memory = status.pose, status.memory
    line = f"Position: x {pose.x:.0f}, y {pose.y:.0f}, z {pose.z:.0f}"
    if memory.descent_start_y is not None:
        line += f", {memory.descent_start_y - pose.y:.0f} blocks underground"
    line += f", facing {get_compass_direction(pose.yaw)}. Health {status.health:.0f}, food {status.food}."
    if status.remaining_ticks is not None:
        line += f" Ticks left: {status.remaining_ticks}."
    lines = [line]
    if status.waypoints:
        lines.append(f"Waypoints: {_format_positions(status.waypoints.items(), pose)}")
    sightings = [
        (description, (position[0], pose.y, position[1]))
        for description in memory.sightings
        if (position := memory.find_nearest_sighting(description, pose))
    ]
    if sightings := [*sightings, *memory.viewpoints.items()][-_MAX_SIGHTINGS:]:
        lines.append(f"Seen: {_format_positions(sightings, pose)}")
    if len(memory.visited_positions) > 1:
        extents = zip("xyz", zip(*memory.visited_positions, strict=True), strict=True)
        ranges = (f"{axis} {min(values):.0f} to {max(values):.0f}" for axis, values in extents)
        lines.append(f"Searched: {', '.join(ranges)}")
    return "\n".join(lines)


def _describe_view(status: PlayerStatus, yaw: float) -> str:
    memory, pose = status.memory, status.pose
    is_new = memory.compute_novelty(pose, yaw, _VIEW_DISTANCE, _VIEW_DISTANCE / 2) >= _MIN_NOVELTY
    is_blocked = memory.compute_obstacle_penalty(pose, yaw, _VIEW_DISTANCE / 2) > 0.5
    notes = ["not visited" if is_new else "already visited", *["blocked before"] * is_blocked]
    return f", facing {get_compass_direction(yaw)} ({', '.join(notes)})"


def _format_positions(positions: Iterable[tuple[str, Sequence[float]]], pose: Pose) -> str:
    """Return each name with its offset from `pose`, as in "camp (3 west, 12 south)"."""
    entries = []
    for name, position in positions:
        axes = zip(position, pose.position, ("east", "up", "south"), ("west", "down", "north"), strict=True)
        offsets = [
            f"{abs(offset)} {positive if offset > 0 else negative}"
            for end, start, positive, negative in axes
            if (offset := round(end - start))
        ]
        entries.append(f"{name} ({', '.join(offsets) or 'here'})")
    return ", ".join(entries)


def _format_bullets(lines: Iterable[str]) -> str:
    return "".join(f"\n- {line}" for line in lines) or "(none)"


def _build_image_message(text: str, frames: Mapping[str, Frame]) -> HumanMessage:
    """Return a message with `text`, followed by each caption and image in `frames`."""
    content: list[str | dict[Any, Any]] = [{"type": "text", "text": text}]
    for caption, frame in frames.items():
        content += [{"type": "text", "text": f"\n{caption}"}, build_image_part(frame)]
    return HumanMessage(content if frames else text)  # a text-only server may accept only a string
