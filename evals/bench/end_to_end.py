"""The speed of the voxel world and of the whole loop, and a long run's memory."""

import resource
import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from statistics import fmean, median
from tempfile import TemporaryDirectory

from rocket_agent.errors import ServiceError
from rocket_agent.evals.bench.metrics import BenchOptions, Metric, time_calls
from rocket_agent.game import Action
from rocket_agent.graphs.agent import Agent
from rocket_agent.runs.result import Result
from rocket_agent.scene import FIRST_REPORT_SEED, Scene
from rocket_agent.tasks import Task
from rocket_agent.worlds.voxel.world import VoxelWorld

SEEDS = range(FIRST_REPORT_SEED, FIRST_REPORT_SEED + 3)
ANIMALS = ("cow ~2 ~ ~4", "cow ~-4 ~ ~2", "sheep ~-2 ~ ~5", "sheep ~3 ~ ~-3", "pig ~5 ~ ~1", "chicken ~ ~ ~3")
FOREST = Scene(biome="forest")
WORLD_TICKS, LOOP_TICKS, LONG_RUN_TICKS = 400, 600, 24_000
PART_STAGES = ("world", "tracker", "policy", "localizer", "planner", "video")  # all that a bare loop does
MAX_RSS_UNIT = 1 if sys.platform == "darwin" else 1024  # bytes


def measure_world(options: BenchOptions) -> Iterator[Metric]:
    """Time resets and ticks. The player runs and jumps in a wide circle, so that every frame is new."""
    world = VoxelWorld()
    scene = FOREST.model_copy(update={"commands": tuple(f"/summon {animal}" for animal in ANIMALS)})
    actions = [Action(forward=True, sprint=True, jump=True, yaw=2.0)] * WORLD_TICKS
    world.reset(0, scene)  # Numba loads or compiles its kernels
    world.step(actions[0])
    reset_seconds, rendered_seconds, simulated_seconds = [], [], []
    for seed in SEEDS:
        reset_seconds += time_calls(lambda seed: world.reset(seed, scene), [seed])[1]
        rendered_seconds += time_calls(lambda action: world.step(action).frame.shape, actions)[1]
        world.reset(seed, scene)
        simulated_seconds += time_calls(lambda action: world.step(action).pose, actions)[1]
    yield Metric(name="Voxel world", value=1 / fmean(rendered_seconds), unit="ticks/s", at_least=220)
    yield Metric(name="Its reset", value=median(reset_seconds), unit="s", under=0.5)
    yield Metric(name="Voxel world, frames unread", value=1 / fmean(simulated_seconds), unit="ticks/s")


def measure_loop(options: BenchOptions) -> Iterator[Metric]:
    """Time the default stack gathering wood, with run directories and video."""
    task = Task(goal="4 logs", scene=FOREST, max_ticks=LOOP_TICKS)
    with _create_agent(options) as agent, TemporaryDirectory() as directory:
        agent.run(task, max_ticks=40)  # loads the models
        results = [_require_ticks(agent.run(task, seed, out=Path(directory, str(seed)))) for seed in SEEDS]
    ticks, seconds = sum(result.ticks for result in results), sum(result.seconds for result in results)
    stages: Counter[str] = Counter()
    for result in results:
        stages.update(result.seconds_by_stage)
    successes = sum(result.outcome == "success" for result in results)
    stage_times = ", ".join(f"{stage} {stages[stage] / ticks * 1000:.1f}" for stage in PART_STAGES)
    detail = f"{successes} of {len(results)} runs got {task.goal}; ms a tick: {stage_times}"
    yield Metric(
        name="Whole loop, video on", value=ticks / seconds, unit="ticks/s", at_least=40, detail=detail
    )
    overhead = 100 * (seconds / sum(stages[stage] for stage in PART_STAGES) - 1)
    detail = "all time outside the parts and the video, over the time inside them"
    yield Metric(name="Graph, checkpoints and trace", value=overhead, unit="%", under=5, detail=detail)


def measure_memory(options: BenchOptions) -> Iterator[Metric]:
    """Sample peak memory over LONG_RUN_TICKS. A run that ends early is followed by another."""
    peaks: list[float] = []

    def sample_memory(tick: int, limit: int, step: str, inventory: Mapping[str, int]) -> None:
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * MAX_RSS_UNIT / 1e9)

    task, lengths = Task(goal="512 logs", scene=FOREST), list[int]()
    with _create_agent(options) as agent, TemporaryDirectory() as directory:
        while (remaining_ticks := LONG_RUN_TICKS - sum(lengths)) > 0:
            seed = SEEDS[0] + len(lengths)
            result = agent.run(
                task, seed, remaining_ticks, out=Path(directory, str(seed)), on_progress=sample_memory
            )
            lengths.append(_require_ticks(result).ticks)
    detail = f"runs of {', '.join(f'{length:,}' for length in lengths)} ticks"
    yield Metric(name="Peak memory of a long run", value=peaks[-1], unit="GB", under=2, detail=detail)
    growth = 100 * (peaks[-1] / peaks[len(peaks) // 4] - 1)
    yield Metric(name="Its growth after the first quarter", value=growth, unit="%", under=5)


def _create_agent(options: BenchOptions) -> Agent:
    return Agent(options={"tracker": {"device": options.device}})


def _require_ticks(result: Result) -> Result:
    if result.outcome == "error" or not result.ticks:
        raise ServiceError(f"The agent could not play: {result.reason}")
    return result
