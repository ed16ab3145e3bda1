"""The blocks and mobs that yield each raw material."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, get_args

from rocket_agent.errors import TimeoutCause
from rocket_agent.game import Interaction
from rocket_agent.parts import Situation
from rocket_agent.rules import BLOCKS, MAX_COUNT, MOBS, compute_expected_drops, get_block_loot, get_durability
from rocket_agent.steps import Interact, Step
from rocket_agent.tools.domain_knowledge import load_domain_knowledge

# The overworld's natural blocks and mobs, by the effort to find and gather one, relative to a log.
_BY_EFFORT = {
    1: "oak_log birch_log spruce_log jungle_log acacia_log dark_oak_log grass_block dirt stone",
    0.5: "oak_leaves birch_leaves spruce_leaves jungle_leaves acacia_leaves dark_oak_leaves grass",
    2: "sand water poppy dandelion",
    4: "gravel coal_ore andesite diorite granite cow sheep pig chicken seagrass sugar_cane tall_grass fern",
    8: "iron_ore clay lava sandstone cactus dead_bush kelp snow snow_block vine lily_pad pumpkin"
    " brown_mushroom red_mushroom azure_bluet cornflower lily_of_the_valley oxeye_daisy"
    " orange_tulip pink_tulip red_tulip white_tulip lilac peony rose_bush sunflower cod salmon squid",
    20: "gold_ore redstone_ore bamboo cocoa melon sweet_berry_bush sea_pickle red_sand terracotta"
    " coarse_dirt magma_block wheat carrots potatoes beetroots rabbit horse llama pufferfish tropical_fish",
    30: "allium blue_orchid",  # each grows in one rare biome
    40: "diamond_ore cobweb zombie skeleton spider creeper",
    80: "lapis_ore emerald_ore enderman slime phantom guardian prismarine wet_sponge",
}
OVERWORLD = {name: effort for effort, names in _BY_EFFORT.items() for name in names.split()}
_UNLISTED_EFFORT = 4
_ORDER = {name: index for index, name in enumerate(sorted(OVERWORLD, key=OVERWORLD.__getitem__))}

# A prepared target is a pseudo-item: pouring water produces "prepared obsidian", and mining consumes it.
_PREPARED = "prepared "
# A goal's events are pseudo-items too, such as "mined coal_ore" and "killed cow".
EVENT_FIELDS = {Interaction.MINE: "mined", Interaction.HUNT: "killed"}


def get_event_item(field: str, target: str) -> str:
    """Return the pseudo-item for one event of the condition field `field` on the block or mob `target`."""
    return f"{field} {target}"


class Source(NamedTuple):
    """One interaction with a block or mob that yields an item."""

    interaction: Interaction
    target: str
    item: str
    average: float = 1.0  # the mean item count of one interaction
    tools: tuple[str, ...] = ()  # one of these must be held; weakest first
    consumes: str | None = None  # the held item that each interaction consumes
    needs: str | None = None  # the pseudo-item of the prepared target that it requires
    batch: int = 1  # the item count that one preparation yields
    called: str | None = None  # the target's description, if it differs from its name

    @property
    def is_preparation(self) -> bool:
        return self.item.startswith(_PREPARED)

    @property
    def is_event(self) -> bool:
        """Whether `item` is the pseudo-item of mining or killing `target`."""
        return self.item == get_event_item(EVENT_FIELDS.get(self.interaction, ""), self.target)

    @property
    def description(self) -> str:
        return self.called or self.target.replace("_", " ")

    @property
    def required_items(self) -> tuple[str, ...]:
        return (self.consumes,) if self.consumes else self.tools

    @property
    def effort(self) -> float:
        """The estimated effort for one item."""
        return OVERWORLD.get(self.target, _UNLISTED_EFFORT) / self.average


class SourceIndex:
    """All sources, from the loot tables, the built-in domain knowledge and the file `extra_know_how`."""

    def __init__(self, extra_know_how: Path | str | None = None) -> None:
        know_how = load_domain_knowledge(extra_know_how)
        self._preparations = know_how.preparations
        self.uses = [_build_use_source(use.target, use.hold, use.gives, use.average) for use in know_how.uses]
        for result, preparation in self._preparations.items():
            count = 1 if preparation.once else MAX_COUNT
            self.uses.append(
                _build_use_source(preparation.target, preparation.hold, _PREPARED + result, count)._replace(
                    batch=count
                )
            )
        self._by_item: dict[str, list[Source]] = {}
        for source in (*_generate_mining_sources(), *_generate_hunting_sources(), *self.uses):
            if prepared := self._preparations.get(source.target):
                batch = max(int(source.average), 1) if prepared.once else source.batch
                source = source._replace(needs=_PREPARED + source.target, batch=batch, called=prepared.called)
            self._by_item.setdefault(source.item, []).append(source)

    def find_sources(self, items: Iterable[str]) -> list[Source]:
        """Return the sources of any of `items`, by ascending effort of their targets."""
        sources = [source for item in items for source in self._by_item.get(item, ())]
        return sorted(sources, key=lambda s: (_ORDER.get(s.target, len(_ORDER)), s.target, s.item))

    def add_postprocessing(self, step: Step) -> Step:
        """Return `step` with the `wait` and `take_back` of the preparation that it performs, if any."""
        if isinstance(step, Interact) and step.interaction is Interaction.USE:
            for preparation in self._preparations.values():
                if preparation.hold == step.hold and mentions_target(step.target, preparation.target):
                    return step.model_copy(update=preparation.model_dump(include={"wait", "take_back"}))
        return step

    def find_prepared_targets(self, situation: Situation) -> dict[str, int]:
        """Return the counts of the prepared targets in `situation` that are neither consumed nor missing."""
        prepared: dict[str, list[str]] = {}  # by description, which results may share, as dyed sheep do
        steps = [each.step for each in situation.completed_steps if isinstance(each.step, Interact)]
        for step in steps:
            for result, preparation in self._preparations.items():
                is_use = step.interaction is Interaction.USE and step.hold == preparation.hold
                if is_use and mentions_target(step.target, preparation.target):
                    prepared.setdefault(preparation.called or result.replace("_", " "), []).append(result)
        missing_targets, visited = list_missing_targets(situation), [step.target for step in steps]
        available = {}
        for description, results in prepared.items():
            once = self._preparations[results[-1]].once
            if len(results) > missing_targets.count(description) + once * visited.count(description):
                available[_PREPARED + results[-1]] = 1 if once else MAX_COUNT
        return available


def list_missing_targets(situation: Situation) -> list[str]:
    """Return a target description for each step that timed out in `situation`."""
    steps = (failure.step for failure in situation.step_failures if failure.cause in get_args(TimeoutCause))
    return [target for step in steps if isinstance(step, Interact) for target in step.target.split(" or ")]


def mentions_target(description: str, target: str) -> bool:
    """Return whether `description`, such as "the lava pool", contains the block or mob `target` as words."""
    text, pattern = description.lower().replace("_", " "), re.escape(target.replace("_", " "))
    if target == "water" and "lava" not in text:
        pattern = "(?:water|lake|pond|river|sea|ocean)"
    return re.search(rf"\b{pattern}s?\b", text) is not None


def _build_use_source(target: str, hold: str | None, item: str, average: float) -> Source:
    if hold and get_durability(hold):
        return Source(Interaction.USE, target, item, average, tools=(hold,))
    return Source(Interaction.USE, target, item, average, consumes=hold)


def _generate_mining_sources() -> Iterator[Source]:
    for block, info in BLOCKS.items():
        tools = tuple(tool for tool in info.harvest_tools if get_block_loot(block, tool) == info.drops)
        if info.hardness is not None:
            yield Source(Interaction.MINE, block, get_event_item("mined", block), tools=info.harvest_tools)
        for loot, needed in ((info.drops, tools), (info.sheared, ("shears",))):
            for item, average in compute_expected_drops(loot).items():
                yield Source(Interaction.MINE, block, item, average, needed)


def _generate_hunting_sources() -> Iterator[Source]:
    for mob, loot in MOBS.items():
        yield Source(Interaction.HUNT, mob, get_event_item("killed", mob))
        for item, average in compute_expected_drops(loot).items():
            yield Source(Interaction.HUNT, mob, item, average)
