"""The check for agent graphs."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from rocket_agent.conditions import Condition
from rocket_agent.conformance.harness import SEED, ConformanceError
from rocket_agent.errors import InputError
from rocket_agent.runs.recorder import read_run
from rocket_agent.scene import Scene
from rocket_agent.tasks import Task, TaskStep

# The second step starts with a checkpoint, after the nodes have run for the first.
_TASK = Task(
    steps={"log": TaskStep(obtain="oak_log"), "sticks": TaskStep(obtain="stick")},
    success=Condition(has={"stick": 1}),
    scene=Scene(
        inventory={"iron_axe": 1},
        commands=("/tp @s ~ 110 ~", "/fill ~-8 ~-1 ~-8 ~8 ~-1 ~8 stone", "/setblock ~ ~1 ~4 oak_log"),
    ),
    max_ticks=600,
)


def check_graph(graph: Callable[[], Any], task: Task | None = None, *, repeatable: bool = True) -> None:
    """Check that a graph compiles, completes a task with the oracle stack, and resumes from its checkpoints.

    Args:
        graph: A function that returns a changed `build_graph()`.
        task: The task to play. By default, mining a visible log and crafting sticks.
        repeatable: Whether a fork must repeat the original episode's trace.

    Raises:
        ConformanceError: A check failed. An exception in a node propagates unchanged.
    """
    from rocket_agent.graphs.agent import Agent
    from rocket_agent.graphs.builder import compile_agent_graph
    from rocket_agent.graphs.runtime.checkpoints import list_checkpoints

    try:
        compile_agent_graph(graph())
    except InputError as error:
        raise ConformanceError(str(error)) from None
    task = task or _TASK
    with TemporaryDirectory() as root:
        source = Path(root, "source")
        with Agent("oracle", graph=graph) as agent:
            result = agent.run(task, SEED, out=source, video=False)
        if result.outcome != "success":
            raise ConformanceError(
                f"The graph's episode ended as {result.outcome} in the node {result.stage}: {result.reason}"
            )
        ticks = sorted({checkpoint.tick for checkpoint in list_checkpoints(source)} - {result.ticks})
        for tick in sorted({*ticks[:1], *ticks[-1:]}):
            fork = Path(root, f"fork-{tick}")
            with Agent("oracle", graph=graph) as agent:  # a new graph, as in a new process
                outcome = agent.fork(source, fork, tick, task=task).outcome
            if outcome != "success" or (repeatable and _read_trace(fork) != _read_trace(source)):
                raise ConformanceError(
                    f"The graph behaved differently after a resume at tick {tick}. Keep each node's state in "
                    "the graph's state, and seed any random state. If it cannot be repeated, as a remote "
                    "model cannot, pass repeatable=False."
                )


def _read_trace(run_directory: Path) -> list[dict[str, Any]]:
    return [event for event in read_run(run_directory).events() if event["event"] != "resume"]
