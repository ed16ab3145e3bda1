"""Converts the commands of a reply to steps.

The model chooses each action, its target and its count. The conversion adds what those determine: the end
condition, the best tool in the inventory, and the fuel.
"""

import math
import re
from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import suppress
from itertools import combinations

from rocket_agent.blueprint import Cuboid
from rocket_agent.conditions import Condition
from rocket_agent.errors import InputError
from rocket_agent.game import Interaction
from rocket_agent.graphs.planners.chat.commands import COMPASS_DIRECTIONS, RELATIVE_DIRECTIONS, Command
from rocket_agent.graphs.planners.sources import OVERWORLD, SourceIndex, mentions_target
from rocket_agent.rules import (
    BLOCKS,
    ITEMS,
    MOBS,
    SMELTING_TICKS,
    Drop,
    can_harvest,
    count_matching,
    expand_tag,
    find_smelting_inputs,
    get_attack_damage,
    get_attack_speed,
    get_block_loot,
    get_burn_ticks,
    get_mining_speed,
    parse_item_id,
)
from rocket_agent.rules.goals import ParsedGoal, parse_goal
from rocket_agent.rules.names import find_item_id
from rocket_agent.spatial.raycast import SCREEN_BLOCKS
from rocket_agent.steps import (
    Build,
    Craft,
    Eat,
    Equip,
    Explore,
    GoTo,
    Interact,
    Obtain,
    Place,
    Remember,
    Smelt,
    Step,
    Store,
    Take,
)
from rocket_agent.steps import Drop as DropStep

_FUELS = ("#coals", "#planks", "#logs", "stick")  # in order of preference
_DEFAULT_OFFSET = "2 forward"  # of a `put` command that has no location
_MAX_PLACING_DISTANCE = 3  # blocks
_CONTAINERS = ("chest", "barrel", "box")
_UNIT_VECTORS = ((0, 1), (-1, 0), (0, -1), (1, 0))  # of COMPASS_DIRECTIONS, as (east, south)


class CommandConverter:
    """Converts one `command`, given the `inventory` and the `waypoints` that the earlier steps leave.

    Relative directions count from `yaw`, rounded to a compass direction.
    """

    def __init__(
        self,
        command: Command,
        inventory: Counter[str],
        waypoints: Collection[str],
        yaw: float,
        sources: SourceIndex,
    ) -> None:
        self._vectors = dict(zip(COMPASS_DIRECTIONS, _UNIT_VECTORS, strict=True)) | {
            name: _UNIT_VECTORS[(round(yaw / 90) + index) % 4]
            for index, name in enumerate(RELATIVE_DIRECTIONS)
        }
        self._verb, self._arguments = command
        self._inventory, self._waypoints, self._sources = inventory, waypoints, sources
        self._target = self._arguments.get("target", "").replace("_", " ").lstrip("#")
        count_text = self._arguments.get("count") or self._arguments.get("amount", "all")
        self._count_or_all = None if count_text == "all" else int(count_text)
        self._count = self._count_or_all or 1

    def build_steps(self) -> list[Step]:
        """Return the command's step, after one that opens the station that it names, unless that is held.

        Raises:
            InputError: A name is unknown.
            ValidationError: A number is out of its step's range.
        """
        station = self._arguments.get("table") or self._arguments.get("furnace")
        if station and find_item_id(station) not in self._inventory:
            target = (find_item_id(station) or station).replace("_", " ")
            return [Interact(interaction=Interaction.USE, target=target), self._build_step()]
        return [self._build_step()]

    def _build_step(self) -> Step:
        arguments, target, count = self._arguments, self._target, self._count
        match self._verb:
            case "get":
                return Obtain(item=self._parse_item("item"), count=count)
            case "mine":
                return self._build_mining_step()
            case "kill":
                return self._build_hunting_step()
            case "use":
                return self._build_use_step()
            case "open":
                return Interact(interaction=Interaction.USE, target=target)
            case "craft":
                return Craft(item=self._parse_item("item"), count=count)
            case "smelt":
                return self._build_smelting_step()
            case "go":
                if waypoint := next(
                    (name for name in self._waypoints if name.replace("_", " ") == target), None
                ):
                    return GoTo(waypoint=waypoint)
                return Interact(interaction=Interaction.APPROACH, target=target)
            case "walk":
                east, south = self._parse_offset(arguments["offset"])
                return GoTo(east=east, south=south)
            case "find":
                return Explore(target=target)
            case "remember":
                return Remember(name=arguments["name"])
            case "put" if target not in ("", "ground", "floor"):
                return Place(item=self._parse_item("item"), target=target, count=count)
            case "put":
                return self._build_placing_step()
            case "store":
                return Store(
                    item=self._parse_item("item"), count=self._count_or_all, target=self._require_container()
                )
            case "take":
                return Take(
                    item=self._parse_item("item"), count=self._count_or_all, target=self._require_container()
                )
            case "equip":
                return Equip(item=self._parse_item("item"))
            case "eat":
                return Eat(item=self._parse_item("item"))
            case "drop":
                return DropStep(item=self._parse_item("item"), count=self._count_or_all)
            case _:
                return Build(cuboids=(self._build_cuboid(arguments["offset"], arguments["size"]),))

    def _parse_item(self, slot: str) -> str:
        """Return the id or tag in `slot`. For an item to spend, "helmet" may mean the one helmet held."""
        name = self._arguments[slot]
        item = find_item_id(name)
        is_product = slot == "item" and self._verb in ("get", "craft", "take", "kill", "smelt")
        if not (item and (is_product or count_matching(self._inventory, item))):
            suffix = re.escape(name.replace(" ", "_").removesuffix("s"))
            matches = [held for held in self._inventory if re.fullmatch(f"(.*_)?{suffix}s?", held)]
            item = matches[0] if len(matches) == 1 else item
        return item or parse_item_id(name)

    def _require_container(self) -> str:
        if not any(mentions_target(self._target, container) for container in _CONTAINERS):
            raise InputError(f"{self._target} is not a chest.")
        return self._target

    def _select_tool(self, scores: Mapping[str | None, tuple[float, ...]]) -> str | None:
        """Return the tool that the command names, or else the first key of `scores` with the top value."""
        return self._parse_item("held") if "held" in self._arguments else max(scores, key=scores.__getitem__)

    def _build_mining_step(self) -> Interact:
        goal, has_modifier = _parse_object("mine", self._count, self._target)
        (name,) = goal.mined
        blocks = sorted(expand_tag(name) & BLOCKS.keys())
        tool = self._select_tool(
            {
                tool: (can_harvest(blocks[0], tool), get_mining_speed(blocks[0], tool))
                for tool in (None, *sorted(self._inventory))
            }
        )
        target = self._target
        if not (has_modifier or name.startswith("#")):  # "diamond" is mined from diamond ore
            named_blocks = [block for block in blocks if block in goal.items and block in OVERWORLD]
            target = " or ".join(named_blocks or [block for block in blocks if block in ITEMS] or blocks)
        if goal.items:
            until = Condition(has=self._add_to_inventory(goal.items))
        else:
            # If `tool` cannot harvest the block, validation rejects the step for this drop.
            loot = (get_block_loot(blocks[0], tool) or BLOCKS[blocks[0]].drops) if len(blocks) == 1 else ()
            until = Condition(mined={name: self._count}, has=self._count_certain_drop(loot))
        return Interact(interaction=Interaction.MINE, target=target.replace("_", " "), hold=tool, until=until)

    def _build_hunting_step(self) -> Interact:
        (mob,) = _parse_object("kill", self._count, self._target)[0].killed
        weapons = expand_tag("#swords") | expand_tag("#axes")
        weapon = self._select_tool(
            {
                tool: (get_attack_damage(tool) * get_attack_speed(tool) if tool else 0,)
                for tool in (None, *sorted(weapons & self._inventory.keys()))
            }
        )
        if "item" in self._arguments:  # a drop may take several kills
            until = Condition(has=self._add_to_inventory({self._parse_item("item"): self._count}))
        else:
            until = Condition(killed={mob: self._count}, has=self._count_certain_drop(MOBS[mob]))
        return Interact(interaction=Interaction.HUNT, target=self._target, hold=weapon, until=until)

    def _build_use_step(self) -> Interact:
        item, target_item = self._parse_item("item"), find_item_id(self._target)
        if (
            item in expand_tag("#pickaxes") | expand_tag("#swords")
            or target_item in SCREEN_BLOCKS.values()
            or (target_item in self._inventory and target_item not in BLOCKS.keys() | MOBS.keys())
        ):
            raise InputError(f"using {item} on {self._target} has no effect.")
        products = {
            "#wool" if use.item in expand_tag("#wool") else use.item: self._count  # of the sheep's color
            for use in self._sources.uses
            if item in use.required_items
            and not use.is_preparation
            and mentions_target(self._target, use.target)
        }
        until = Condition(used={item: self._count}, has=self._add_to_inventory(products))
        return Interact(interaction=Interaction.USE, target=self._target, hold=item, until=until)

    def _build_smelting_step(self) -> Smelt:
        (product,) = parse_goal(f"smelt {self._parse_item('item')}").smelted
        inputs = find_smelting_inputs(product)
        count = self._count_or_all or max(sum(self._inventory[item] for item in inputs), 1)
        burn_ticks = {
            fuel: sum(self._inventory[item] * get_burn_ticks(item) for item in expand_tag(fuel))
            for fuel in _FUELS
        }
        fuel = next((fuel for fuel in _FUELS if burn_ticks[fuel] >= count * SMELTING_TICKS), _FUELS[0])
        if "held" in self._arguments and (held := self._parse_item("held")) != "furnace":
            fuel = held
        return Smelt(item=product, count=count, fuel=fuel)

    def _build_placing_step(self) -> Place | Build:
        """Return a `Build`, which walks to its cells, for several blocks or one that is out of reach."""
        offset = self._arguments.get("offset", _DEFAULT_OFFSET)
        east, south = self._parse_offset(offset)
        if self._count == 1 and math.hypot(east, south) <= _MAX_PLACING_DISTANCE:
            return Place(item=self._parse_item("item"), at=((east, 0, south),))
        return Build(cuboids=(self._build_cuboid(offset, f"{self._count} long"),))

    def _build_cuboid(self, offset: str, size_text: str) -> Cuboid:
        """Return a box that has a corner at `offset`, and extends away from the player.

        Its first horizontal size is along its direction, which by default is perpendicular to the offset.
        """
        east, south = self._parse_offset(offset)
        sizes = {dimension: size - 1 for size, dimension in _parse_quantities(size_text)}
        length, width, *_ = *(sizes[name] for name in ("long", "wide") if name in sizes), 0, 0
        east_sign, south_sign = (-1 if distance < 0 else 1 for distance in (east, south))
        default_vector = (east_sign, 0) if abs(south) >= abs(east) else (0, south_sign)
        along_east, along_south = self._vectors.get(self._arguments.get("direction", ""), default_vector)
        end = (
            east + (length * along_east if along_east else width * east_sign),
            sizes.get("high", 0),
            south + (length * along_south if along_south else width * south_sign),
        )
        return Cuboid(block=self._parse_item("item"), start=(east, 0, south), end=end)

    def _parse_offset(self, text: str) -> tuple[int, int]:
        """Return the blocks east and south in `text`, such as "3 north 2 west"."""
        moves = [(distance, *self._vectors[direction]) for distance, direction in _parse_quantities(text)]
        return sum(size * east for size, east, _ in moves), sum(size * south for size, _, south in moves)

    def _add_to_inventory(self, gains: Mapping[str, int]) -> dict[str, int]:
        """Return the total of each id or tag in `gains`, once it is gained."""
        return {name: count_matching(self._inventory, name) + count for name, count in gains.items()}

    def _count_certain_drop(self, loot: Collection[Drop]) -> dict[str, int]:
        """Return the total of the largest drop that `loot` always gives, so that the step collects it."""
        drops = [drop for drop in loot if drop.least > 0 and drop.chance == 1]
        drops.sort(key=lambda drop: drop.most)
        return self._add_to_inventory({drop.item: drop.least * self._count for drop in drops[-1:]})


def _parse_object(verb: str, count: int, description: str) -> tuple[ParsedGoal, bool]:
    """Return the goal of `verb` on the longest name in `description`, and whether that has other words."""
    words = description.split()
    spans = sorted(combinations(range(len(words) + 1), 2), key=lambda span: (span[0] - span[1], -span[0]))
    for start, end in spans:
        with suppress(InputError):
            return parse_goal(f"{verb} {count} {'_'.join(words[start:end])}"), end - start < len(words)
    return parse_goal(f"{verb} {count} {'_'.join(words)}"), False


def _parse_quantities(text: str) -> list[tuple[int, str]]:
    """Return each number in `text`, such as "4 long 2 high", with the word after it."""
    words = text.split()
    return list(zip(map(int, words[::2]), words[1::2], strict=True))
