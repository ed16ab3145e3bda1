"""The manual's examples run, its commands parse, and its links resolve."""

import json
import re
import shlex
import sys
import textwrap
import tomllib
from dataclasses import replace
from pathlib import Path
from pkgutil import iter_modules
from typing import NamedTuple

import numpy as np
import pytest
import typer
import yaml
from langchain_core.language_models import FakeListChatModel
from langchain_core.tools import StructuredTool
from support.grass_scene import GRASS_COMMANDS, create_grass_world
from support.stored_evals import write_eval

from rocket_agent import Action, Agent, Interaction, Scene, Task, evals, registry, settings
from rocket_agent.cli import build_app, commands, main
from rocket_agent.cli.options import read_settings
from rocket_agent.evals import load_suite
from rocket_agent.policy.data.labels import Label, Labels
from rocket_agent.policy.data.recordings import RecordingWriter
from rocket_agent.policy.rocket import MINI_WEIGHTS, RELEASED_CHECKPOINT
from rocket_agent.tasks import load_task
from rocket_agent.tools.domain_knowledge import load_domain_knowledge

ROOT = Path(__file__).parents[2]
PAGES = {
    str(path.relative_to(ROOT)): path.read_text() for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
}
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
COMMANDS = [module.name for module in iter_modules(commands.__path__)]
MAX_TICKS = 600  # for an example that sets no limit

# The outcome of every episode that a page's Python blocks play. A page that is not listed plays none.
EXPECTED_OUTCOMES = {
    "README.md": ["success"],
    "docs/cli.md": ["success"] * 3,  # the run, its resume and its fork
    "docs/graph.md": ["success"],
    "docs/parts.md": ["success"],
    "docs/planners.md": ["success"],
    "docs/studio.md": ["unverified"],  # free play has no success condition
    "docs/task-graphs.md": ["success"],
}
# Examples that need thousands of ticks start with most of their materials. Every step still has work to do.
STARTING_SCENES = {
    "docs/graph.md": Scene(commands=GRASS_COMMANDS, inventory={"oak_log": 1}),
    "docs/planners.md": Scene(
        commands=GRASS_COMMANDS, inventory={"cobblestone": 3, "stick": 2, "crafting_table": 1}
    ),
    "docs/task-graphs.md": Scene(
        commands=(*GRASS_COMMANDS, "/summon cow ~ ~ ~3"),
        inventory={"iron_sword": 1, "beef": 2, "cooked_beef": 2, "furnace": 1, "coal": 1},
    ),
}
# Results that do not come from `Agent.run`, `resume` or `fork`, as predicates on the page's variables.
FINAL_CHECKS = {
    "docs/data.md": lambda names: names["mask"].shape == (360, 640) and names["label"] is not None,
    "docs/analysis.md": lambda names: names["episodes"].success.mean() == 0.5,
    "docs/tools.md": lambda names: names["episode"].result.outcome == "success",
    "docs/evals.md": lambda names: names["result"].outcome == "success",
    "docs/graph.md": lambda names: names["event"].result.outcome == names["result"].outcome == "success",
    "docs/task-graphs.md": lambda names: names["episode"].result.inventory.get("crafting_table") == 1,
}


class Block(NamedTuple):
    page: str
    line: int
    language: str
    text: str


BLOCKS = [
    Block(page, text.count("\n", 0, match.start()) + 2, match[1], textwrap.dedent(match[2]))
    for page, text in sorted(PAGES.items())
    for match in FENCE.finditer(text)
]


def parametrize_blocks(*languages):
    selected = [block for block in BLOCKS if block.language in languages]
    return pytest.mark.parametrize("block", selected, ids=lambda block: f"{block.page}:{block.line}")


def test_every_block_language_is_tested():
    tested = {"python", "yaml", "json", "toml", "sh", "bash", "console"}
    assert [block for block in BLOCKS if block.language not in {*tested, "mermaid", "text"}] == []


@pytest.fixture
def results(page, tmp_path, monkeypatch):
    """Collect each episode's result. Evals get one seed, and the default stack is the oracle's."""
    collected, run, load_suite = [], Agent.run, evals.load_suite

    def run_bounded(agent, goal, **arguments):
        if scene := STARTING_SCENES.get(page):
            goal = (Task(goal=goal) if isinstance(goal, str) else goal).model_copy(update={"scene": scene})
        return run(agent, goal, **{"max_ticks": MAX_TICKS, "video": False} | arguments)

    def collect_results(method):
        def call_and_collect(*arguments, **keywords):
            collected.append(method(*arguments, **keywords))
            return collected[-1]

        return call_and_collect

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setitem(settings.STACKS, "local", settings.STACKS["oracle"])
    for name, method in {"run": run_bounded, "resume": Agent.resume, "fork": Agent.fork}.items():
        monkeypatch.setattr(Agent, name, collect_results(method))
    monkeypatch.setattr(evals, "load_suite", lambda name: replace(load_suite(name), seeds=range(1)))
    return collected


def create_example_inputs(code):
    """Create the files and variables that the example `code` assumes, and return the variables."""
    if "runs/cook" in code:
        Path("cook.yaml").write_text(
            "scene: {inventory: {oak_log: 1}}\nsteps: {a: {obtain: oak_planks}, b: {obtain: stick}}"
        )
        Agent().run("cook.yaml", out="runs/cook", video=False)
    if "runs/planners" in code:
        write_eval(Path("runs/planners"), {"stick": "SF"})
    if "data/play" in code:
        with RecordingWriter(Path("data/play/one")) as writer:
            writer.write_tick(create_grass_world()[1], Action(attack=True))
        label = Label(0, Interaction.MINE, "mine_block:oak_log", [[0, 640 * 360]])
        Labels(1, (640, 360), "sam2", [label]).write(Path("data/play/one.labels.json"))
    names = {"frame": np.zeros((360, 640, 3), np.uint8), "mask": np.ones((360, 640), bool)}
    if "any_langchain_chat_model" in code:
        plan = {"steps": [{"kind": "craft", "item": "stone_axe", "count": 1}]}
        names["any_langchain_chat_model"] = FakeListChatModel(responses=[json.dumps(plan)])
        names["my_tool"] = StructuredTool.from_function(
            lambda: "A note.", name="note", description="Returns a note."
        )
    if "network.features" in code:
        import torch

        names |= {
            "frames": torch.zeros(1, 2, 72, 128, 3, dtype=torch.uint8),
            "masks": torch.zeros(1, 2, 72, 128, dtype=torch.bool),
            "ids": torch.zeros(1, 2, dtype=torch.long),
        }
    return names


@pytest.mark.parametrize("page", sorted({block.page for block in BLOCKS if block.language == "python"}))
def test_python_examples_give_their_expected_results(page, results):
    """A page's blocks share their names, as in one session."""
    blocks = [block for block in BLOCKS if (block.page, block.language) == (page, "python")]
    names = {"__name__": "__main__", **create_example_inputs("".join(block.text for block in blocks))}
    for block in blocks:
        code = "\n" * (block.line - 1) + block.text.replace(RELEASED_CHECKPOINT, str(MINI_WEIGHTS))
        exec(compile(code, str(ROOT / page), "exec"), names)
    outcomes = [result.outcome for result in results]
    assert outcomes == EXPECTED_OUTCOMES.get(page, []), [result.reason for result in results]
    if page in FINAL_CHECKS:
        assert FINAL_CHECKS[page](names)


@parametrize_blocks("yaml")
def test_yaml_block_is_valid_task_config_or_domain_knowledge(block, tmp_path):
    (path := tmp_path / "example.yaml").write_text(block.text)
    keys = yaml.safe_load(block.text).keys()
    if keys & {"uses", "preparations"}:
        assert load_domain_knowledge(path) != load_domain_knowledge()
    elif "table" in keys:
        assert load_suite(str(path)).tasks
    elif keys & settings.Settings.model_fields.keys():
        selected = read_settings(path, ())
        for kind, options in selected.options.items():
            registry.bind_options(kind, selected.parts[kind], options)
    else:
        if not keys & {"goal", "steps"}:  # a fragment of a task
            path.write_text(block.text + "goal: stick")
        assert load_task(path).graph


@parametrize_blocks("json", "toml")
def test_data_parses(block):
    assert (json if block.language == "json" else tomllib).loads(block.text)


@parametrize_blocks("console")
def test_transcript_matches_command_output(block, capsys):
    command, _, expected = block.text.partition("\n")
    with pytest.raises(SystemExit) as exit_info:
        main(shlex.split(command.removeprefix("$ rocket-agent ")))
    assert "".join(capsys.readouterr()) == expected
    assert bool(exit_info.value.code) == expected.startswith("Error:")


@pytest.fixture(scope="module")
def cli():
    return typer.main.get_command(build_app(COMMANDS))


@parametrize_blocks("sh", "bash")
def test_shell_commands_parse(block, cli):
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    for command in re.split(r"\n|&&", block.text.replace("\\\n", " ")):
        words = shlex.split(command, comments=True)
        for word in words:
            if re.match(r"(\./)?(examples|scripts|tests)/", word):
                assert (ROOT / word).exists()
            if extras_match := re.fullmatch(r"\.\[(.*)\]", word):
                assert set(extras_match[1].split(",")) <= extras.keys()
        match words:
            case ["make", *targets]:
                for target in (word for word in targets if "=" not in word):
                    assert f"\n{target}:" in (ROOT / "Makefile").read_text()
            case ["rocket-agent", name, *arguments]:
                with cli.commands[name].make_context(name, arguments) as context:
                    check_parts(context.params)


def check_parts(flags):
    """Validate the options in `flags` for built-in parts. Placeholder plug-in names are skipped."""
    named = {kind: flags[kind] for kind in settings.PART_KINDS if flags.get(kind)}
    parts = settings.STACKS[flags.get("stack") or "local"] | named
    built_in_parts = {
        kind: name
        for kind, name in parts.items()
        if not name.startswith("my_") and name not in ("cookbook", "bark")
    }
    for kind, name in built_in_parts.items():
        registry.resolve_part_spec(kind, name)
    for kind, option, value in map(settings.parse_assignment, flags.get("set") or ()):
        if kind in built_in_parts:
            registry.bind_options(kind, built_in_parts[kind], {option: value})


def extract_anchors(text):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", text), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", sorted(PAGES))
def test_links_resolve(page):
    broken = []
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", FENCE.sub("", PAGES[page])):
        target = (ROOT / page).parent / path if path else ROOT / page
        if not target.exists() or (anchor and anchor not in extract_anchors(target.read_text())):
            broken.append(f"{path}#{anchor}")
    assert broken == []


def test_every_page_and_command_is_indexed():
    assert [page for page in PAGES if page != "README.md" and f"]({page})" not in PAGES["README.md"]] == []
    assert [
        name for name in COMMANDS if not re.search(rf"^\|[^|]*`{name}\b", PAGES["docs/cli.md"], re.MULTILINE)
    ] == []


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/**/*.yaml")), ids=lambda path: path.name)
def test_example_tasks_load(path):
    assert load_task(path).scored
