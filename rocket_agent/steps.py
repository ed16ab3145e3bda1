"""Goals, and the steps that planners, task graphs and tools share.

A step's docstring and field descriptions are shown to language models, as its tool and in the plan schema.
"""

from collections import Counter
from collections.abc import Mapping
from typing import Annotated, Literal, Self, TypeAlias, get_args

from pydantic import Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from rocket_agent.blueprint import Blueprint, Cuboids
from rocket_agent.conditions import Condition
from rocket_agent.config.schema import StrictModel
from rocket_agent.errors import FailureCause, InputError
from rocket_agent.game import Cell, Interaction, Point
from rocket_agent.rules import MAX_COUNT, count_matching, expand_tag, parse_item_id
from rocket_agent.rules.goals import get_max_yield, parse_goal
from rocket_agent.rules.survival import ARMOR

START_WAYPOINT = "start"  # the initial position
MAX_ARRIVAL_DISTANCE = 32.0  # blocks; estimates from one frame are capped at this
MAX_OFFSET = 10_000  # blocks
DEFAULT_CONTAINER = "the chest"

Item: TypeAlias = Annotated[str, Field(description="An id such as oak_log, or a tag such as #planks.")]
CountOrAll: TypeAlias = Annotated[int | None, Field(ge=1, le=MAX_COUNT, description="Null for all.")]
Target: TypeAlias = Annotated[
    str, Field(description="What it looks like, in a few words, such as 'the sheep on the right'.")
]

# The group of Minecraft's statistics for each event field of Goal. A furnace's output counts as crafted.
_EVENT_GROUPS = {
    "crafted": "craft_item",
    "smelted": "craft_item",
    "mined": "mine_block",
    "killed": "kill_entity",
}


class Goal(StrictModel):
    """What must be held at the end, and the events that must still happen. Free language sets only `text`."""

    text: str  # as the user typed it
    items: dict[str, int] = Field(default={})  # ids or tags to hold at the end
    crafted: dict[str, int] = Field(default={})
    smelted: dict[str, int] = Field(default={})
    mined: dict[str, int] = Field(default={})
    killed: dict[str, int] = Field(default={})
    # The world's counters at the last `subtract_progress`, by field and name. None until the goal starts.
    baseline: dict[str, dict[str, int]] | None = None
    purpose: str = ""  # for a planner: why this goal interrupts another

    @classmethod
    def from_text(cls, text: str) -> Self:
        """Parse `text`. What `parse_goal` rejects is free language, which a planner may refuse."""
        try:
            parsed = parse_goal(text)
        except InputError:
            return cls(text=text)
        return cls(
            text=text,
            items=parsed.items,
            crafted=parsed.crafted,
            smelted=parsed.smelted,
            mined=parsed.mined,
            killed=parsed.killed,
        )

    @classmethod
    def from_item(cls, item: str, count: int) -> Self:
        """Return the goal of holding `count` of the id or tag `item`."""
        return cls(text=f"{count} {item}", items={item: count})

    @property
    def event_counts(self) -> dict[str, dict[str, int]]:
        """The event fields that are set, by field name."""
        return {field: counts for field in _EVENT_GROUPS if (counts := getattr(self, field))}

    def build_condition(self) -> Condition | None:
        """Return the condition that judges this goal, or None for free language.

        Its events count from the creation of its evaluator, so create that when the goal starts.
        """
        if not (self.items or self.event_counts):
            return None
        return Condition(
            has=self.items,
            crafted=Counter(self.crafted) + Counter(self.smelted),
            mined=+Counter(self.mined),
            killed=+Counter(self.killed),
        )

    def is_met(self, inventory: Mapping[str, int]) -> bool:
        """Return whether no event remains and `inventory` holds `items`. False for free language."""
        return (
            bool(self.items or self.event_counts)
            and not any(any(counts.values()) for counts in self.event_counts.values())
            and all(count_matching(inventory, name) >= count for name, count in self.items.items())
        )

    def subtract_progress(self, counters: Mapping[str, Mapping[str, int]]) -> Self:
        """Return the goal minus the events in `counters` since the last call. The first sets `baseline`."""
        baseline: dict[str, dict[str, int]] = {}
        remaining: dict[str, dict[str, int]] = {}
        for field, counts in self.event_counts.items():
            baseline[field], remaining[field] = {}, {}
            for name, count in counts.items():
                total = baseline[field][name] = count_matching(counters.get(_EVENT_GROUPS[field], {}), name)
                # A total decreases when a resumed run restarts a world that cannot be restored.
                event_count = max(total - self.baseline[field][name], 0) if self.baseline else 0
                remaining[field][name] = max(count - event_count, 0)
        return self.model_copy(update={**remaining, "baseline": baseline}) if baseline else self

    def resolve_totals(self, inventory: Mapping[str, int]) -> Self:
        """Return the goal for a planner: `items` includes what the remaining events add to `inventory`."""
        totals = {}
        for name, count in self.items.items():
            gain = self.crafted.get(name, 0) + self.smelted.get(name, 0)
            gain += min(sum(self.mined[blocks] for blocks in self.find_mined_sources(name)), count)
            totals[name] = max(count, count_matching(inventory, name) + gain) if gain else count
        remaining = {field: dict(+Counter(counts)) for field, counts in self.event_counts.items()}
        return self.model_copy(update={**remaining, "items": totals, "baseline": None})

    def find_mined_sources(self, item_or_tag: str) -> list[str]:
        """Return the keys of `mined` whose blocks all drop `item_or_tag`."""
        return [
            name
            for name in self.mined
            if all(get_max_yield(block, item_or_tag) for block in expand_tag(name))
        ]


class Mark(StrictModel):
    """A target's `point` in the frame of `tick`, which may be an earlier one."""

    tick: int
    point: Point


class BaseStep(StrictModel):
    """The base of each member of `Step`."""

    @property
    def inventory_change(self) -> dict[str, int]:
        """The net change of each item or tag, if the step's fields fix it. 0 means held but not consumed."""
        return {}

    def build_condition(self) -> Condition | None:
        """Return the condition that holds at the step's end, counted from its start, if it has one."""
        return None

    def parse_item_names(self) -> Self:
        """Return the step with names such as "Oak Logs" as ids. Raises `InputError` for an unknown one."""
        names = {field: name for field, name in self if field in ("item", "fuel", "hold") and name}
        return self.model_copy(update={field: parse_item_id(name) for field, name in names.items()})


class Interact(BaseStep):
    """Find `target`, searching if necessary, walk to it, and mine, hunt, use or approach it."""

    kind: Literal["interact"] = "interact"
    interaction: Interaction
    target: Target  # may list alternatives, as in "poppy or red tulip"
    until: Condition | None = None  # see `is_self_terminating` for None
    hold: str | None = None  # an item or tag to equip
    mark: Mark | None = None  # replaces the first localizer call
    wait: int = Field(0, ge=0)  # ticks to wait after the step, for its effect to propagate
    take_back: bool = False  # empty the bucket below the player when the policy is ready, then refill it
    within: float = Field(1.8, gt=0, le=MAX_ARRIVAL_DISTANCE)  # blocks from the target, to end an approach

    @property
    def is_self_terminating(self) -> bool:
        """Whether it ends on arrival or at the first use. Others without `until` end with the episode."""
        return self.until is None and self.interaction in (Interaction.APPROACH, Interaction.USE)

    def build_condition(self) -> Condition | None:
        return self.until

    def __str__(self) -> str:
        tool = f" with {self.hold}" if self.hold else ""
        return f"{self.interaction} {self.target}{tool}" + (f" until {self.until}" if self.until else "")


class Craft(BaseStep):
    """Craft `count` more of `item` from the inventory. A 3x3 recipe needs a crafting_table in it."""

    kind: Literal["craft"] = "craft"
    item: Item
    count: int = Field(1, ge=1)

    def build_condition(self) -> Condition:
        return Condition(crafted={self.item: self.count})

    def __str__(self) -> str:
        return f"craft {self.count} {self.item}"


class Smelt(BaseStep):
    """Smelt `count` more of the result `item`, burning `fuel`. It needs a furnace in the inventory."""

    kind: Literal["smelt"] = "smelt"
    item: Item
    count: int = Field(1, ge=1)
    fuel: Item

    def build_condition(self) -> Condition:
        return Condition(crafted={self.item: self.count})

    def __str__(self) -> str:
        return f"smelt {self.count} {self.item} with {self.fuel}"


class Obtain(BaseStep):
    """Gather, craft and smelt whatever it takes, tools included, to hold `count` of `item` in total."""

    kind: Literal["obtain"] = "obtain"
    item: Item
    count: int = Field(1, ge=1, le=MAX_COUNT)

    def build_condition(self) -> Condition:
        return Condition(has={self.item: self.count})

    def __str__(self) -> str:
        return f"obtain {self.count} {self.item}"


class Explore(BaseStep):
    """Search until `target` is in view."""

    kind: Literal["explore"] = "explore"
    target: Target

    def __str__(self) -> str:
        return f"explore for {self.target}"


class Remember(BaseStep):
    """Store the current position as the waypoint `name`, for `go_to`."""

    kind: Literal["remember"] = "remember"
    name: str = Field(min_length=1)

    def __str__(self) -> str:
        return f"remember {self.name}"


class GoTo(BaseStep):
    """Walk to `waypoint`, plus `east` and `south` blocks. Negative values go west and north."""

    kind: Literal["go_to"] = "go_to"
    waypoint: str | None = Field(
        None, description=f"A remembered name, '{START_WAYPOINT}', or null for the current position."
    )
    east: int = Field(0, ge=-MAX_OFFSET, le=MAX_OFFSET)
    south: int = Field(0, ge=-MAX_OFFSET, le=MAX_OFFSET)
    exact: bool = Field(False, description="Whether to stop in that very cell, as before `place` with `at`.")
    within: SkipJsonSchema[float] = 0.0  # blocks from the destination at which the walk may end early

    def __str__(self) -> str:
        axes = (self.east, "east", "west"), (self.south, "south", "north")
        offset = " and ".join(
            f"{abs(size)} {plus if size > 0 else minus}" for size, plus, minus in axes if size
        )
        return "go to " + " of ".join(filter(None, (offset, self.waypoint or "here")))


class Place(BaseStep):
    """Place `item` from the inventory: either `count` of it on `target`, or one in each cell of `at`."""

    kind: Literal["place"] = "place"
    item: Item
    target: Target | None = None
    count: int = Field(1, ge=1, le=MAX_COUNT)
    at: tuple[Cell, ...] = Field((), description="[east, up, south] from the feet, within 4 blocks.")

    @model_validator(mode="after")
    def _validate_location(self) -> Self:
        if (self.target is None) != bool(self.at):
            raise ValueError("`place` needs either a `target` to put it on or the cells to put it `at`")
        return self

    @property
    def inventory_change(self) -> dict[str, int]:
        return {self.item: -(len(set(self.at)) or self.count)}

    def build_condition(self) -> Condition | None:
        return Condition(used={self.item: self.count}) if self.target else None

    def __str__(self) -> str:
        location = f"on {self.target}" if self.target else "by position"
        return f"place {len(self.at) or self.count} {self.item} {location}"


class Store(BaseStep):
    """Find the chest `target`, and move `count` of `item` from the inventory into it."""

    kind: Literal["store"] = "store"
    item: Item
    count: CountOrAll = 1
    target: Target = DEFAULT_CONTAINER

    @property
    def inventory_change(self) -> dict[str, int]:
        return {self.item: -(self.count or 1)}

    def __str__(self) -> str:
        return f"store {self.count or 'all'} {self.item} in {self.target}"


class Take(BaseStep):
    """Find the chest `target`, and move `count` of `item` from it into the inventory."""

    kind: Literal["take"] = "take"
    item: Item
    count: CountOrAll = 1
    target: Target = DEFAULT_CONTAINER

    @property
    def inventory_change(self) -> dict[str, int]:
        return {self.item: self.count or 1}

    def __str__(self) -> str:
        return f"take {self.count or 'all'} {self.item} from {self.target}"


class Equip(BaseStep):
    """Wear `item` from the inventory if it is armor, and otherwise hold it."""

    kind: Literal["equip"] = "equip"
    item: Item

    @property
    def inventory_change(self) -> dict[str, int]:
        return {self.item: -(self.item in ARMOR)}

    def __str__(self) -> str:
        return f"equip {self.item}"


class Eat(BaseStep):
    """Eat one of the food `item` from the inventory. It fails unless the player is hungry."""

    kind: Literal["eat"] = "eat"
    item: Item

    @property
    def inventory_change(self) -> dict[str, int]:
        return {self.item: -1}

    def __str__(self) -> str:
        return f"eat {self.item}"


class Drop(BaseStep):
    """Throw `count` of `item` from the inventory on the ground."""

    kind: Literal["drop"] = "drop"
    item: Item
    count: CountOrAll = 1

    @property
    def inventory_change(self) -> dict[str, int]:
        return {self.item: -(self.count or 1)}

    def __str__(self) -> str:
        return f"drop {self.count or 'all'} {self.item}"


class Build(BaseStep):
    """Gather the materials for `cuboids`, clear the site and build them. A later cuboid overrides."""

    kind: Literal["build"] = "build"
    cuboids: Cuboids = Field(min_length=1)
    origin: str | None = Field(None, description="A remembered name, or null for the current position.")

    def __str__(self) -> str:
        materials = Blueprint.from_cuboids(self.cuboids).count_materials()
        description = ", ".join(f"{count} {name}" for name, count in materials.items()) or "empty space"
        return f"build {description}" + (f" at {self.origin}" if self.origin else "")


Step: TypeAlias = Annotated[
    Interact
    | Craft
    | Smelt
    | Obtain
    | Explore
    | Remember
    | GoTo
    | Place
    | Store
    | Take
    | Equip
    | Eat
    | Drop
    | Build,
    Field(discriminator="kind"),
]
STEP_TYPES: dict[str, type[BaseStep]] = {
    step_type.model_fields["kind"].default: step_type for step_type in get_args(get_args(Step)[0])
}


class CompletedStep(StrictModel):
    """A step whose condition was met. `description` is for display and for prompts, and is never parsed."""

    step: Step
    description: str
    is_sub_step: bool = False  # of a step such as `Obtain`

    @classmethod
    def from_step(cls, step: Step, is_sub_step: bool = False) -> Self:
        """Return the record of `step`, with `str(step)` as its description."""
        return cls(step=step, description=str(step), is_sub_step=is_sub_step)


class StepFailure(StrictModel):
    """A failure that is reported to the planner. `step` is None if it happened while planning."""

    step: Step | None
    cause: FailureCause
    description: str

    @classmethod
    def from_step(cls, step: Goal | Step | None, cause: FailureCause, message: str) -> Self:
        """Return a failure with `cause`, whose description is `message` prefixed with `step`, if any."""
        if step is None or isinstance(step, Goal):
            return cls(step=None, cause=cause, description=f"{step.text}: {message}" if step else message)
        return cls(step=step, cause=cause, description=f"{step}: {message}")
