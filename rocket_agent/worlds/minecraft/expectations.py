"""The inventory and blocks that a scene's commands must produce. Minecraft reports no failed command."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import product

from rocket_agent.game import HOTBAR_SLOTS, INVENTORY_SLOTS, Cell, ItemStack, Observation
from rocket_agent.rules import BLOCKS, ITEMS
from rocket_agent.rules.survival import ARMOR_SLOT_NAMES
from rocket_agent.spatial.block_grid import get_cell
from rocket_agent.spatial.command_extents import get_addressed_extents
from rocket_agent.worlds.minecraft.commands import PLAYER_SELECTOR, normalize_command

CHECK_RADIUS = 16  # blocks from the player; cells beyond it are not checked

_ID = r"(?:minecraft:)?(?P<id>\w+)(?:\[[^\]]*\])?(?:\{.*\})?"
_STACK = rf"{_ID}(?: (?P<count>\d+))?"
_GIVE = re.compile(rf"give {PLAYER_SELECTOR} {_STACK}")
_REPLACE_ITEM = re.compile(rf"replaceitem entity {PLAYER_SELECTOR} (?P<slot>\S+) {_STACK}")
_SET_BLOCKS = re.compile(rf"(?:setblock(?: [-+~.\d]+){{3}}|fill(?: [-+~.\d]+){{6}}) {_ID}(?: (?P<mode>.+))?")
# These change neither blocks, nor the inventory, nor the player's position.
_NEUTRAL = re.compile(
    r"(?:summon|effect|time|weather|gamerule|difficulty|setworldspawn|spawnpoint) .*"
    r"|kill @e\[type=(?!(?:minecraft:)?player)[!\w:]+\]"
)
# Blocks that can flow, fall, decay or lose their support, besides those without hardness.
_UNSTABLE_BLOCK = re.compile(
    r"(?:^|_)(?:air|water|lava|sand|gravel|powder|anvil|egg|door|bed|rail|sign|banner|button|plate|carpet|"
    r"lever|ladder|vine|cactus|snow|ice|farmland|path|bamboo|cocoa|cake|lantern|bell|portal|sponge|coral|"
    r"leaves|nylium|sapling|column|plant|flower|head|piston)(?:$|_block$)"
)
_SOIL_BLOCKS = {"dirt", "grass_block", "mycelium"}  # random ticks turn these into each other
# Indices into `Observation.slots` followed by `Observation.armor`. A scene starts with slot 0 selected.
_SLOT_INDICES = {
    **dict.fromkeys(("weapon", "weapon.mainhand"), 0),
    **{f"container.{index}": index for index in range(INVENTORY_SLOTS)},
    **{f"hotbar.{index}": index for index in range(HOTBAR_SLOTS)},
    **{f"inventory.{index - HOTBAR_SLOTS}": index for index in range(HOTBAR_SLOTS, INVENTORY_SLOTS)},
    **{f"armor.{name}": index for index, name in enumerate(ARMOR_SLOT_NAMES, INVENTORY_SLOTS)},
}


def check_command_ids(command: str) -> str | None:
    """Return an error message if `command` gives an item or sets a block that Minecraft does not have."""
    text = normalize_command(command)
    if (match := _GIVE.fullmatch(text) or _REPLACE_ITEM.fullmatch(text)) and match["id"] != "air":
        return None if match["id"] in ITEMS else f"{command}: Minecraft 1.16.5 has no item {match['id']!r}."
    if (match := _SET_BLOCKS.fullmatch(text)) and match["id"] not in BLOCKS:
        return f"{command}: Minecraft 1.16.5 has no block {match['id']!r}."
    return None


class SceneExpectations:
    """The predicted results of consecutive commands that start in the state `start`."""

    def __init__(self, start: Observation) -> None:
        self._start = start
        self._item_counts: Counter[str] = Counter()
        self._stacks: dict[int, ItemStack] = {}  # by a value of `_SLOT_INDICES`
        self._blocks: dict[Cell, tuple[str, str]] = {}  # the block, and the command that sets it

    def add_command(self, command: str) -> bool:
        """Add the results of `command`. Return False, and add nothing, if they cannot be predicted."""
        text = normalize_command(command)
        # `replaceitem` may overwrite any given stack, so one sequence holds only one of the two commands.
        if (match := _GIVE.fullmatch(text)) and not self._stacks:
            self._item_counts[match["id"]] += int(match["count"] or 1)
        elif (match := _REPLACE_ITEM.fullmatch(text)) and not self._item_counts:
            if match["slot"] in _SLOT_INDICES:  # the off hand is not reported
                self._stacks[_SLOT_INDICES[match["slot"]]] = ItemStack(match["id"], int(match["count"] or 1))
        elif match := _SET_BLOCKS.fullmatch(text):
            self._add_blocks(command, match["id"], match["mode"] or "replace")
        else:
            return bool(_NEUTRAL.fullmatch(text))
        return True

    def get_query_radius(self) -> int:
        """Return the radius of the smallest block query that covers the expected blocks."""
        centre = get_cell(self._start.pose.position)
        return max(
            (abs(a - b) for cell in self._blocks for a, b in zip(cell, centre, strict=True)), default=0
        )

    def find_differences(self, observation: Observation, blocks: Mapping[Cell, str]) -> Iterator[str]:
        """Yield a message for each expectation that `observation` and the queried `blocks` do not meet."""
        gained_counts = observation.inventory - self._start.inventory
        for item, count in self._item_counts.items():
            if gained_counts[item] < count and not all(observation.slots):  # the excess is dropped
                yield f"/give added {gained_counts[item]} {item}, not {count}."
        stacks = (*observation.slots, *observation.armor)
        for index, expected_stack in self._stacks.items():
            stack = stacks[index] or ItemStack("air", expected_stack.quantity)
            if stack.item != expected_stack.item or stack.quantity < expected_stack.quantity:
                yield f"/replaceitem left {stack.item} in slot {index}, not {expected_stack.item}."
        if get_cell(observation.pose.position) != get_cell(self._start.pose.position):
            return  # the origin of each relative coordinate is unknown
        failed_commands = {}
        for cell, (expected, command) in self._blocks.items():
            actual = blocks.get(cell, "air")
            is_equivalent = actual == expected or {actual, expected} <= _SOIL_BLOCKS
            if not is_equivalent and (expected != "air" or _is_stable_block(actual)):
                failed_commands[command] = f"`{command}` left {actual} at {cell}."
        yield from failed_commands.values()

    def _add_blocks(self, command: str, block: str, mode: str) -> None:
        position = self._start.pose.position
        corners = get_addressed_extents(normalize_command(command), [(value, value) for value in position])
        if not corners:  # a malformed coordinate
            return
        spans = []
        for centre, *intervals in zip(get_cell(position), *corners, strict=True):
            bounds = [math.floor(low) for low, _ in intervals]
            spans.append(
                range(max(min(bounds), centre - CHECK_RADIUS), min(max(bounds), centre + CHECK_RADIUS) + 1)
            )
        is_predictable = mode in ("replace", "destroy") and (block == "air" or _is_stable_block(block))
        for x, y, z in product(*spans):
            if is_predictable:
                self._blocks[x, y, z] = block, command
            else:
                self._blocks.pop((x, y, z), None)


def _is_stable_block(block: str) -> bool:
    return block in BLOCKS and BLOCKS[block].hardness != 0 and not _UNSTABLE_BLOCK.search(block)
