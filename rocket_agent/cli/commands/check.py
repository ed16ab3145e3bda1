"""`rocket-agent check`: validate a task file without starting a world."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.text import Text

from rocket_agent.cli.options import JsonFlag, add_settings_flags
from rocket_agent.cli.output import Status, console, print_json, stderr
from rocket_agent.cli.overwrite import OverwriteFlag, check_overwrite
from rocket_agent.errors import InputError
from rocket_agent.settings import Settings

if TYPE_CHECKING:
    from rocket_agent.tasks.requirements import UnmetRequirement

_SAMPLED_SEEDS = range(64)
_GROUND_TRUTH_PARTS = ("oracle", "teacher")  # these load no model


@add_settings_flags()
def check(
    file: Annotated[
        Path, typer.Argument(help="A task in YAML or Python, a suite table, or an upstream scene file.")
    ],
    settings: Settings,
    draw: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write the graph as a Mermaid flowchart.")
    ] = None,
    overwrite: OverwriteFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Validate a task file, print its graph, and list the requirements that the parts do not meet."""
    from rich.tree import Tree

    from rocket_agent.config.yaml_loader import read_yaml
    from rocket_agent.evals.tables import is_table
    from rocket_agent.graphs.runtime.target_checks import create_target_check
    from rocket_agent.runs.files import translate_write_errors
    from rocket_agent.tasks import load_task
    from rocket_agent.tasks.files import TASK_SUFFIXES, YAML_SUFFIXES
    from rocket_agent.tasks.requirements import find_unmet_requirements
    from rocket_agent.tasks.visualization import render_mermaid, render_tree

    if draw and draw.suffix.lower() in TASK_SUFFIXES:
        raise InputError(f"--draw could overwrite a task at {draw}. Name a file such as graph.mmd.")
    if draw:
        check_overwrite(draw, overwrite)
    try:
        if file.suffix.lower() in YAML_SUFFIXES and is_table(read_yaml(file)):
            _check_table(file, settings, draw, as_json)
            return
        task = load_task(file)
    except InputError as error:
        stderr.print(str(error), style="red")
        if as_json:
            print_json({"valid": False, "runnable": False, "problems": str(error).splitlines()})
        raise typer.Exit(Status.BAD_INPUT) from None

    task_requirements = find_unmet_requirements(
        [task], settings, _SAMPLED_SEEDS, create_target_check(settings)
    )
    unmet_requirements = [*(requirement for _, requirement in task_requirements), *_check_parts(settings)]
    problems = list(_format_requirements(file, unmet_requirements))
    problems += [f"{file}: {caveat}" for caveat in task.caveats]
    if not task.graph:
        problems.append(f"{file}: It has no `goal` and no `steps`, so the agent has nothing to do.")
    if not task.scored:
        problems.append(f"{file}: It has no success rule, so it is unscored.")
    if draw:
        with translate_write_errors(draw):
            draw.write_text(render_mermaid(task.graph), encoding="utf-8")

    if as_json:
        summary = {
            "valid": True,
            "runnable": not unmet_requirements,
            "scored": task.scored,
            "problems": problems,
        }
        steps = [str(step) for _, step in task.walk_steps() if not step.steps]
        print_json(summary | {"name": task.name, "steps": steps, "unconfirmed": task.unconfirmed_assumptions})
        return
    status_text = "valid, but these parts cannot run it" if unmet_requirements else "valid"
    title = Text.assemble(
        (task.name, "bold"), " is ", (status_text, "yellow" if unmet_requirements else "green")
    )
    console.print(render_tree(task.graph, Tree(title)), soft_wrap=False)
    rows = [
        (label, str(rule)) for label, rule in (("success", task.success), ("failure", task.failure)) if rule
    ]
    rows += [
        ("limit", f"{task.max_ticks:,} ticks"),
        *(("unconfirmed", text) for text in task.unconfirmed_assumptions),
    ]
    for label, value in rows:
        console.print(Text.assemble((f"  {label:<13}", "dim"), value))
    for problem in problems:
        console.print(problem, style="yellow")


def _check_table(file: Path, settings: Settings, draw: Path | None, as_json: bool) -> None:
    """Print the tasks of the suite table in `file`, and the requirements that the parts do not meet."""
    from rocket_agent.evals.suite import load_suite
    from rocket_agent.graphs.runtime.target_checks import create_target_check
    from rocket_agent.tasks.requirements import find_unmet_requirements

    if draw:
        raise InputError(f"{file} is a suite table, so it has no graph for --draw.")
    suite = load_suite(file)
    problems = [f"{file}: {requirement.message}" for requirement in _check_parts(settings)]
    problems += [
        f"{file}: {task.name}: {requirement.message}"
        for task, requirement in find_unmet_requirements(
            suite.tasks, settings, suite.seeds, create_target_check(settings)
        )
    ]
    if as_json:
        tasks = {task.name: task.model_dump(mode="json", exclude_defaults=True) for task in suite.tasks}
        groups = {name: group.model_dump() for name, group in suite.groups.items()}
        summary = {"valid": True, "runnable": not problems, "scored": True, "problems": problems}
        print_json(summary | {"name": suite.name, "tasks": tasks, "groups": groups})
        return
    status_text = "valid, but these parts cannot run it" if problems else "valid"
    console.print(Text.assemble((suite.name, "bold"), f" is {status_text}: {len(suite.tasks)} tasks"))
    for name, group in suite.groups.items():
        console.print(Text(f"  {name}: {', '.join(group.tasks)}"))
    for problem in problems:
        console.print(problem, style="yellow")


def _check_parts(settings: Settings) -> "list[UnmetRequirement]":
    """Validate the parts that differ from the defaults as `run` does, without loading a model."""
    from rocket_agent import registry
    from rocket_agent.tasks.requirements import UnmetRequirement

    default_parts, unmet_requirements = Settings().parts, []
    for kind, name in settings.parts.items():
        if name != default_parts[kind] or settings.options.get(kind):
            build_part = registry.bind_options(kind, name, settings.options.get(kind))
            if kind == "graph":
                from rocket_agent.graphs.builder import compile_agent_graph  # LangGraph is slow to import

                compile_agent_graph(build_part())
            elif name in _GROUND_TRUTH_PARTS:
                with closing(settings.build_part("world")) as world:
                    try:
                        build_part().attach(world)
                    except InputError as error:
                        unmet_requirements.append(UnmetRequirement(str(error)))
    return unmet_requirements


def _format_requirements(file: Path, unmet_requirements: "list[UnmetRequirement]") -> Iterator[str]:
    """Yield each requirement's message, prefixed with `file` and, if known, the line that causes it."""
    from rocket_agent.config.yaml_loader import read_yaml
    from rocket_agent.tasks.subgraphs import expand_subgraphs

    document = (
        expand_subgraphs(read_yaml(file)) if unmet_requirements and file.suffix.lower() != ".py" else None
    )
    lines = list(enumerate((document.text if document else file.read_text(errors="replace")).splitlines(), 1))
    for requirement in unmet_requirements:
        matching_lines = (
            line_number for line_number, line in lines if requirement.source and requirement.source in line
        )
        line_number = (
            document.find_line(requirement.keys)
            if document and requirement.keys
            else next(matching_lines, None)
        )
        yield (
            f"{file}:{line_number}: {requirement.message}"
            if line_number
            else f"{file}: {requirement.message}"
        )
