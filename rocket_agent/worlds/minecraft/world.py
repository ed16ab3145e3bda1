"""Minecraft 1.16.5 as a `World`, through MineStudio or through plain MineRL."""

import math
from abc import ABC, abstractmethod
from collections import Counter, deque
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from rocket_agent.errors import InputError, SceneError, ServiceError
from rocket_agent.game import (
    BUTTONS,
    HOTBAR_SLOTS,
    INVENTORY_SLOTS,
    SERVER_DELAY,
    TICKS_PER_SECOND,
    Action,
    Cell,
    Frame,
    ItemStack,
    Observation,
    Pose,
    Vector,
    count_deaths,
)
from rocket_agent.parts.capabilities import Capabilities
from rocket_agent.parts.specs import WorldSpec
from rocket_agent.rules import ITEMS, get_stack_size
from rocket_agent.scene import Scene
from rocket_agent.spatial.block_grid import get_cell
from rocket_agent.spatial.camera import wrap_degrees
from rocket_agent.spatial.player_camera import CameraEstimator
from rocket_agent.worlds.minecraft import capabilities, reports
from rocket_agent.worlds.minecraft.bridge import Bridge
from rocket_agent.worlds.minecraft.commands import (
    CHAT_RULE_COMMANDS,
    EffectLog,
    check_command,
    format_chat_message,
)
from rocket_agent.worlds.minecraft.expectations import SceneExpectations, check_command_ids
from rocket_agent.worlds.minecraft.loading import wait_for_terrain
from rocket_agent.worlds.minecraft.simulators import MINERL, MINESTUDIO, Simulator
from rocket_agent.worlds.minecraft.slots import Slots, SlotTracker

# The categories that the engine can spawn in. Any other name crashes it.
BIOMES = (
    *("beach", "desert", "extreme_hills", "forest", "icy", "jungle", "mesa", "mushroom"),
    *("ocean", "plains", "river", "savanna", "swamp", "taiga"),
)
SEEDS = range(-(2**63), 2**63)
CHAT_TICKS = 200  # for which a chat line is drawn, such as an advancement for the starting inventory
CONFIRMATION_TIMEOUT = 10  # ticks beyond the server's delay
MAX_START_OFFSET = 4.0  # blocks from `Scene.minecraft_position`; mobs and water can push the player
CHUNK_SIZE = 16  # blocks
# The state of a new world, which ROCKET-1's loader keeps, and the kills that it runs in every task.
UPSTREAM_COMMANDS = (
    *Scene(difficulty="hard", time=0).build_environment_commands(),
    *("/gamerule doWeatherCycle true", "/kill @e[type=!player]", "/kill @e[type=item]"),
)


class MinecraftWorld(ABC):
    """The engine starts at the first `reset`, and again at the first one after a failure.

    Args:
        protocol: One of `protocols`, by default the first. `standard` has the scene's difficulty and time,
            and `upstream` has the conditions of ROCKET-1's published scores.
        port: Attaches to an engine that is already listening on this machine.
        display: An X display to draw on, in place of Xvfb.
        start_timeout: Seconds for start-up or a reset.
        step_timeout: Seconds for one tick.
        server_delay: The engine's delay in ticks, as `doctor --live` measures it.
        warm_up_ticks: The least ticks to wait for terrain to load and for the chat to clear.
        confirm_scene: Whether `reset` waits for terrain, and checks the position, inventory and blocks.

    Raises:
        InputError: An argument is out of range.
    """

    simulator: Simulator
    spec: WorldSpec
    protocols: tuple[str, ...]

    _observation: Observation

    def __init__(
        self,
        *,
        protocol: str | None = None,
        port: int | None = None,
        display: str | None = None,
        start_timeout: float = 300.0,
        step_timeout: float = 60.0,
        server_delay: int = SERVER_DELAY,
        warm_up_ticks: int = CHAT_TICKS,
        confirm_scene: bool = True,
    ) -> None:
        if protocol not in (None, *self.protocols):
            raise InputError(
                f"{self.simulator.title}'s world.protocol must be {' or '.join(self.protocols)}, "
                f"not {protocol!r}."
            )
        if port is not None and not 0 < port < 65536:
            raise InputError(f"world.port must be between 1 and 65535, not {port}.")
        if not all(0 < timeout <= 86400 for timeout in (start_timeout, step_timeout)):
            raise InputError(
                "world.start_timeout and world.step_timeout must be above 0 and at most 86400 seconds."
            )
        if not 0 <= warm_up_ticks <= 6000:
            raise InputError(f"world.warm_up_ticks must be from 0 to 6000, not {warm_up_ticks}.")
        if not 0 <= server_delay <= 20:
            raise InputError(f"world.server_delay must be from 0 to 20, not {server_delay}.")
        protocol = protocol or self.spec.protocol
        self.spec = replace(self.spec, protocol=protocol, server_delay=server_delay, report_delay=0)
        self.port, self.display = port, display
        self._start_timeout, self._step_timeout = start_timeout, step_timeout
        self._warm_up_ticks, self._confirms_scene = warm_up_ticks, confirm_scene
        self._bridge: Bridge | None = None
        self._biome: str | None = None

    def lacks(self, scene: Scene) -> list[str]:
        """Return a message for each part of `scene` that this simulator does not support."""
        errors = [f"Minecraft 1.16.5 has no item {item!r}." for item in scene.inventory if item not in ITEMS]
        if not errors and len(get_initial_stacks(scene)) > INVENTORY_SLOTS:
            errors.append(f"The starting inventory does not fit in {INVENTORY_SLOTS} slots.")
        if scene.biome not in (None, *BIOMES) and scene.minecraft_position is None:
            errors.append(f"Minecraft cannot spawn in {scene.biome!r}. Its biomes: {', '.join(BIOMES)}.")
        if self.spec.protocol != "standard" and (
            scene.difficulty in ("easy", "normal") or scene.time not in ("day", "cycle")
        ):
            errors.append(
                f"The {self.spec.protocol} protocol plays on hard from the morning, but the scene sets "
                f"difficulty: {scene.difficulty} and time: {scene.time}. "
                "Use the minestudio world with the standard protocol."
            )
        return errors

    def get_capabilities(self, scene: Scene) -> Capabilities:
        """Return the blocks, items, mobs and statistics that this world supports in `scene`."""
        return capabilities.get_capabilities(self.spec.protocol == "standard" and scene.is_peaceful)

    def reset(self, seed: int, scene: Scene) -> Observation:
        """Start the world of `seed`, set up `scene` and return the first observation.

        Raises:
            InputError: `seed` does not fit in 64 bits, or `scene` is not supported.
            ServiceError: The simulator is not installed, failed or timed out.
            SceneError: It did not build `scene`.
        """
        seed = scene.get_world_seed(seed) if scene.minecraft_seed is None else scene.minecraft_seed
        if seed not in SEEDS:
            raise InputError(f"A Minecraft seed must fit in 64 bits, and {seed} does not.")
        if errors := self.lacks(scene):
            raise InputError(" ".join(errors))
        biome = scene.biome if scene.biome in BIOMES else None
        if self._biome and not biome:
            self.close()  # an engine retains the last requested biome
        self._biome = biome
        if self._bridge is None or not self._bridge.is_open:
            self._bridge = Bridge(self.simulator, self.port, self.display, self._start_timeout)

        inventory = [{"type": stack.item, "quantity": stack.quantity} for stack in get_initial_stacks(scene)]
        self._camera = CameraEstimator()
        self._set_up_scene(scene, seed=seed, inventory=dict(enumerate(inventory)), biome=biome)
        return self._observation

    def step(self, action: Action) -> Observation:
        """Send `action` for one tick and return the observation.

        Raise `ServiceError` if the simulator fails.
        """
        self._require_bridge()
        keys: dict[str, Any] = {button: int(getattr(action, button)) for button in BUTTONS}
        keys |= {f"hotbar.{slot + 1}": int(slot == action.hotbar) for slot in range(HOTBAR_SLOTS)}
        keys |= {"camera": [float(action.pitch), float(action.yaw)], **self._prepare_step(action)}
        death_count = count_deaths(self._observation)
        observation = self._call_client("step", self._step_timeout, keys=keys)
        pose = self._camera.estimate_pose(observation.pose, action, observation.screen_open)
        self._observation = replace(observation, pose=pose)
        # The engine respawns the player within one step, so only the counter shows a death.
        if count_deaths(observation) > death_count:
            self._handle_respawn()
        return self._observation

    def close(self) -> None:
        """Close the bridge, if it was started."""
        if self._bridge is not None:
            self._bridge.close()

    @abstractmethod
    def _set_up_scene(self, scene: Scene, **mission: Any) -> None:
        """Reset the client with `mission`, then apply the rest of `scene`."""

    @abstractmethod
    def _prepare_step(self, action: Action) -> dict[str, Any]:
        """Return the keys to send in addition to those of `action`."""

    @abstractmethod
    def _handle_respawn(self) -> None: ...

    @abstractmethod
    def _parse_slots(self, report: Mapping[str, Any], frame: Frame) -> Slots: ...

    def _run_warm_up(self, scene: Scene) -> None:
        """Wait for a clean frame, then confirm the position and the inventory of `scene`."""
        self._wait_ticks(self.spec.sync_ticks)  # a teleport also sets the view angles
        pose = self._observation.pose
        self.step(Action(pitch=-pose.pitch, yaw=-pose.yaw))
        self._wait_ticks(self._warm_up_ticks)
        if not self._confirms_scene:
            return
        wait_for_terrain(self._wait_ticks)
        position, inventory = self._observation.pose.position, self._observation.inventory
        differences = [
            f"The inventory has {inventory[item]} {item}, not {scene.inventory[item]}."
            for item in Counter(scene.inventory) - inventory
        ]
        if (start := _get_start_position(scene)) and math.dist(start[::2], position[::2]) > MAX_START_OFFSET:
            differences.append(f"The player is at {get_cell(position)}, not at {get_cell(start)}.")
        self._require_no_differences(differences)

    def _require_no_differences(self, differences: list[str]) -> None:
        if differences:
            raise SceneError(f"{self.simulator.title} did not build the scene. {' '.join(differences[:5])}")

    def _wait_ticks(self, ticks: int) -> Frame:
        for _ in range(ticks):
            self.step(Action())
        return self._observation.frame

    def _require_bridge(self) -> Bridge:
        if self._bridge is None or not self._bridge.is_open:
            raise ServiceError(f"{self.simulator.title} is not running. Reset the world first.")
        return self._bridge

    def _call_client(self, method: str, timeout: float, **arguments: Any) -> Observation:
        self._report, frame = self._require_bridge().call_client(method, timeout, **arguments)
        x, y, z, pitch, yaw = self._report["pose"]
        held, *armor = self._report["equipment"]
        slots = self._parse_slots(self._report, frame)
        self._observation = Observation(
            frame=frame,
            slots=slots,
            held=reports.parse_equipment(held, slots),
            pose=Pose(x, y, z, pitch, wrap_degrees(yaw)),
            health=float(self._report["health"]),
            screen_open=self._report["screen_open"],
            counters=self._report["counters"],
            food=int(self._report["food"]),
            armor=tuple(map(reports.parse_equipment, armor)),
        )
        return self._observation


class MineStudioWorld(MinecraftWorld):
    """Reports slots, runs commands and answers block queries. It has no drop key."""

    simulator = MINESTUDIO
    spec = WorldSpec(accepts_commands=True, answers_block_queries=True)
    protocols = ("standard", "upstream")

    def lacks(self, scene: Scene) -> list[str]:
        commands = (*scene.commands, *scene.minecraft_commands)
        checks = (check_command, check_command_ids) if self._confirms_scene else (check_command,)
        errors = [error for command in commands for check in checks if (error := check(command))]
        return (
            super().lacks(scene)
            + errors
            + [
                f"A peaceful scene cannot summon {mob}. Set scene.difficulty to easy, normal or hard."
                for mob in scene.list_hostile_summons()
                if self.spec.protocol == "standard" and scene.is_peaceful
            ]
        )

    def command(self, text: str) -> None:
        """Send the command `text`, which takes one tick. Minecraft does not report whether it succeeded."""
        if error := check_command(text):
            raise InputError(error)
        self._require_bridge()
        self._effects.record_command(text, self._tick / TICKS_PER_SECOND)
        self._pending_commands.appendleft(text)
        self.step(Action())

    def query_blocks(self) -> Mapping[Cell, str]:
        """Return the blocks other than air within `Scene.survey` of the player's cell."""
        position = self._observation.pose.position
        x0, y0, z0 = get_cell(position)
        return {
            (x, y, z): block
            for (x, y, z), block in reports.parse_blocks(self._report["voxels"], position).items()
            if max(abs(x - x0), abs(y - y0), abs(z - z0)) <= self._query_radius
        }

    def _set_up_scene(self, scene: Scene, **mission: Any) -> None:
        self._tick, self._query_radius, self._effects = 0, 0, EffectLog()
        self._pending_commands: deque[str] = deque()  # each step sends one
        self._call_client("reset", self._start_timeout, **mission)
        # The warm-up is a peaceful day, in which nothing harms the player and the terrain is visible.
        commands = [*CHAT_RULE_COMMANDS, *Scene().build_environment_commands()]
        if position := _get_start_position(scene):
            commands.append("/tp @s {:f} {:f} {:f}".format(*position))
        for command in commands:
            self.command(command)
        self._run_warm_up(scene)
        if self.spec.protocol == "upstream":
            commands = list(UPSTREAM_COMMANDS)
        else:  # a death would otherwise return the player to the world's spawn
            commands = [*scene.build_environment_commands(), *(["/spawnpoint"] if position else [])]
        for command in commands:
            self.command(command)
        self._run_scene_commands((*scene.commands, *scene.minecraft_commands))
        self._query_radius = scene.survey
        self._wait_ticks(1)

    def _run_scene_commands(self, commands: Iterable[str]) -> None:
        """Run `commands`. Confirm the results so far before each command whose own cannot be predicted."""
        expectations = SceneExpectations(self._observation)
        for command in commands:
            if not expectations.add_command(command):
                self._confirm_expectations(expectations)
                expectations = SceneExpectations(self._observation)
                if not expectations.add_command(command):
                    self._run_unpredictable_command(command)
                    expectations = SceneExpectations(self._observation)
                    continue
            self.command(command)
        self._confirm_expectations(expectations)

    def _run_unpredictable_command(self, command: str) -> None:
        start = self._observation.pose.position
        self.command(command)
        self._wait_ticks(self.spec.sync_ticks)
        if math.dist(start, self._observation.pose.position) > CHUNK_SIZE:
            self._wait_ticks(self._warm_up_ticks)

    def _confirm_expectations(self, expectations: SceneExpectations) -> None:
        self._wait_ticks(self.spec.sync_ticks)
        if not self._confirms_scene:
            return
        self._query_radius = expectations.get_query_radius()
        for _ in range(CONFIRMATION_TIMEOUT):
            observation = self.step(Action())
            if not (differences := list(expectations.find_differences(observation, self.query_blocks()))):
                break
        self._query_radius = 0
        self._require_no_differences(differences)

    def _prepare_step(self, action: Action) -> dict[str, Any]:
        self._tick += 1
        keys: dict[str, Any] = {}
        if self._pending_commands:
            keys["chat"] = format_chat_message(self._pending_commands.popleft())
        if self._query_radius:
            # One more than needed, in case the engine's upper bounds are exclusive.
            keys["voxels"] = [-self._query_radius, self._query_radius + 1] * 3
        return keys

    def _handle_respawn(self) -> None:
        self._pending_commands.extend(self._effects.build_restore_commands(self._tick / TICKS_PER_SECOND))

    def _parse_slots(self, report: Mapping[str, Any], frame: Frame) -> Slots:
        stacks = {stack["slot"]: reports.parse_stack(stack) for stack in report["stacks"]}
        return tuple(map(stacks.get, range(INVENTORY_SLOTS)))


class MineRLWorld(MinecraftWorld):
    """MineRL 1.0, which takes no commands and so stays on hard survival, with nights and monsters."""

    simulator = MINERL
    spec = WorldSpec(protocol="hard-survival")
    protocols = ("hard-survival",)

    def lacks(self, scene: Scene) -> list[str]:
        errors = super().lacks(scene)
        if commands := (*scene.commands, *scene.minecraft_commands):
            errors.append(f"MineRL takes no commands, such as {commands[0]!r}. Use the minestudio world.")
        if scene.survey:
            errors.append("MineRL answers no block queries. Use the minestudio world.")
        return errors

    def _set_up_scene(self, scene: Scene, **mission: Any) -> None:
        self._tracker = SlotTracker(get_initial_stacks(scene))
        self._call_client("reset", self._start_timeout, **mission, position=_get_start_position(scene))
        self._run_warm_up(scene)

    def _prepare_step(self, action: Action) -> dict[str, Any]:
        self._tracker.record_action(action, self._observation.screen_open)
        return {}

    def _handle_respawn(self) -> None:
        self._tracker.record_respawn()

    def _parse_slots(self, report: Mapping[str, Any], frame: Frame) -> Slots:
        held = reports.parse_name(report["equipment"][0]["type"])
        stacks = list(filter(None, map(reports.parse_stack, report["stacks"])))
        return self._tracker.update_slots(stacks, held, frame if report["screen_open"] else None)


def get_initial_stacks(scene: Scene) -> list[ItemStack]:
    """Return `scene.inventory` split into stacks of at most each item's stack size."""
    return [
        ItemStack(item, min(remaining_count, get_stack_size(item)))
        for item, count in scene.inventory.items()
        for remaining_count in range(count, 0, -get_stack_size(item))[: INVENTORY_SLOTS + 1]
    ]


def _get_start_position(scene: Scene) -> Vector | None:
    """Return `scene.minecraft_position`. As in commands, an integer x or z means the block's centre."""
    if scene.minecraft_position is None:
        return None
    x, y, z = scene.minecraft_position
    return x + 0.5 * x.is_integer(), y, z + 0.5 * z.is_integer()
