"""Short episodes labelled by the teacher, and played by the teacher or by a student (DAgger)."""

import math
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from typing import NamedTuple

from rocket_agent.game import Action, Interaction, Mask, Observation
from rocket_agent.parts import Policy
from rocket_agent.parts.capabilities import SupportsGoalFrame
from rocket_agent.policy.actions import decode, encode
from rocket_agent.policy.data.labels import GROUND_TRUTH, LABELS, Label, Labels, encode_mask
from rocket_agent.policy.data.recordings import RecordingWriter
from rocket_agent.policy.teacher import Teacher
from rocket_agent.policy.training.augmentation import ActionNoise, MaskAugmentation
from rocket_agent.policy.training.output_directory import initialize_output_directory
from rocket_agent.policy.training.prompt_sampler import (
    WAYPOINT,
    EpisodePrompt,
    sample_door_prompt,
    sample_prompt,
)
from rocket_agent.policy.training.randomization import StyleSampler
from rocket_agent.policy.training.training_world import SCENES_PER_WORLD, TrainingWorld
from rocket_agent.runs.files import write_atomically

_STALL_TIMEOUT = 32  # ticks without movement
_POSITION_TOLERANCE = 0.6  # blocks
_GOAL_RENEWAL_TICKS = 30  # the graph's pointing interval
_WORLDS_PER_SEED = 1_000_000


class Tick(NamedTuple):
    observation: Observation
    action: Action  # the executed action
    interaction: Interaction
    target: str
    mask: Mask | None  # the augmented mask, which is the student's input
    correction: tuple[int, int]  # the teacher's button and camera classes
    true_mask: Mask | None


class DemonstrationGenerator:
    """An infinite sequence of episodes in `world`, played by `student` or else by the teacher.

    With `styles`, each episode has a random style.
    """

    def __init__(
        self, world: TrainingWorld, student: Policy | None = None, styles: StyleSampler | None = None
    ) -> None:
        self.world, self._student, self._styles = world, student, styles
        self._rng, self._teacher = self.world.rng, Teacher()
        self._teacher.attach(self.world)

    def __iter__(self) -> Iterator[list[Tick]]:
        while True:
            yield from self.generate_world_episodes()

    def generate_world_episodes(self) -> Iterator[list[Tick]]:
        """Yield the episodes of all scenes in the next generated world."""
        for _ in range(SCENES_PER_WORLD):
            self.world.generate_scene()
            yield from filter(None, map(self._run_episode, filter(None, self._sample_prompts())))

    def _sample_prompts(self) -> Iterator[EpisodePrompt | None]:
        """Yield prompts lazily, since each depends on the state after the previous episode."""
        world, rng = self.world, self._rng
        for _ in range(rng.randint(3, 5)):
            yield sample_prompt(world)
            if rng.random() < 0.5:
                world.randomize_view()
        while door := sample_door_prompt(world):  # doors need the most data
            yield door

    def _run_episode(self, prompt: EpisodePrompt) -> list[Tick]:
        rng, world, interaction = self._rng, self.world, prompt.interaction
        simulation = world.simulation
        if self._styles:
            world.set_style(self._styles.sample_style())
        augment_mask, add_action_noise = MaskAugmentation(rng), ActionNoise(rng)
        student, goal_tick = self._student, -_GOAL_RENEWAL_TICKS
        goal_student = student if isinstance(student, SupportsGoalFrame) else None
        if goal_student and prompt.target == WAYPOINT:  # the graph walks by script for such a policy
            student = goal_student = None
        for policy in filter(None, (self._teacher, student)):
            policy.reset(rng.randrange(2**31))
        ticks: list[Tick] = []
        positions: list[tuple[float, float]] = []
        idle_ticks = invisible_ticks = click_count = 0
        max_clicks = 6 if prompt.target.endswith("_door") else 2
        while (
            len(ticks) < prompt.max_ticks
            and idle_ticks < 4
            and invisible_ticks < 20
            and click_count < max_clicks
            and simulation.avatar.health
        ):
            positions.append((simulation.avatar.x, simulation.avatar.z))
            has_arrived = (
                prompt.destination and math.dist(positions[-1], prompt.destination) < _POSITION_TOLERANCE
            )
            if has_arrived or (
                len(positions) > _STALL_TIMEOUT
                and math.dist(positions[-1], positions[-_STALL_TIMEOUT]) < _POSITION_TOLERANCE
            ):
                break
            frame, view = world.render_frame()
            true_mask = prompt.compute_mask(view)
            teacher_action = self._teacher.act(frame, true_mask, interaction)
            student_mask, correction = (
                augment_mask(prompt.compute_tracker_mask(view) if prompt.compute_tracker_mask else true_mask),
                encode(teacher_action),
            )
            if goal_student and student_mask is not None and len(ticks) >= goal_tick + _GOAL_RENEWAL_TICKS:
                goal_student.set_goal_frame(frame, student_mask, interaction)
                goal_tick = len(ticks)
            if student:
                action = student.act(frame, student_mask, interaction)
            else:
                action = decode(*encode(add_action_noise(decode(*correction))))
            observation = world.build_observation(frame)
            ticks.append(
                Tick(observation, action, interaction, prompt.target, student_mask, correction, true_mask)
            )
            world.apply_action(action)
            # Frames of stationary mining are nearly identical, so breaking is accelerated.
            if action.attack and not action.forward and simulation.interactions.state.progress:
                simulation.interactions.state.progress += 0.06
            idle_ticks = idle_ticks + 1 if teacher_action == Action() and not world.hand_busy() else 0
            invisible_ticks = invisible_ticks + 1 if true_mask is None else 0
            click_count += teacher_action.use and action.use
        return ticks


def record_demonstrations(
    directory: Path,
    ticks: int,
    *,
    seed: int = 0,
    downscale_factor: int = 1,
    student: Policy | None = None,
    student_name: str | None = None,
    write_labels: bool = True,
    on_progress: Callable[[int], None] = lambda ticks: None,
) -> int:
    """Record at least `ticks` ticks, one segment per episode, and return the number recorded.

    Args:
        directory: The output. Each world has a subdirectory, and finished worlds are reused.
        ticks: The minimum total length.
        seed: Determines the worlds and the scenes.
        downscale_factor: Divides the frames' width and height.
        student: The policy that acts. By default the teacher acts, with action noise.
        student_name: Identifies `student` in the directory's settings.
        write_labels: Whether to write the augmented masks and the teacher's actions as labels.
        on_progress: Called with the number of ticks recorded so far.

    Raises:
        InputError: `directory` was created with other settings.
    """
    initialize_output_directory(
        directory,
        {"lessons": seed, "shrink": downscale_factor, "student": student_name, "truth": write_labels},
    )
    tick_count = 0
    for world_index in count():
        world_directory = directory / f"world-{world_index:05}"
        if (tick_count_path := world_directory / "ticks.txt").exists():
            tick_count += int(tick_count_path.read_text())
        else:
            demonstrations, initial_count = (
                DemonstrationGenerator(
                    TrainingWorld(seed * _WORLDS_PER_SEED + world_index, downscale_factor), student
                ),
                tick_count,
            )
            for index, demonstration in enumerate(demonstrations.generate_world_episodes()):
                _write_demonstration(
                    demonstration,
                    world_directory / f"lesson-{index:03}",
                    write_labels,
                    lossless=downscale_factor > 1,
                )
                on_progress(tick_count := tick_count + len(demonstration))
                if tick_count >= ticks:
                    return tick_count
            write_atomically(tick_count_path, str(tick_count - initial_count))
        if tick_count >= ticks:
            break
    return tick_count


def _write_demonstration(demonstration: list[Tick], stem: Path, write_labels: bool, lossless: bool) -> None:
    with RecordingWriter(stem, lossless) as writer:
        for tick in demonstration:
            writer.write_tick(tick.observation, tick.action)
    if write_labels:
        first = demonstration[0]
        height, width = first.observation.frame.shape[:2]
        label = Label(
            0, first.interaction, f"lesson:{first.target}", [encode_mask(t.mask) for t in demonstration]
        )
        corrections = [tick.correction for tick in demonstration]
        labels = Labels(len(demonstration), (width, height), GROUND_TRUTH, [label], corrections)
        labels.write(writer.segment.get_path(LABELS))
