"""A fake Minecraft engine that implements the engine's socket protocol on top of the voxel world.

    with EngineServer() as server:
        world = MineStudioWorld(port=server.port)

As a script it serves until it is killed: `python tests/support/engine_server.py --port 9000`. One client step
is one tick of the voxel world, whose true state is `server.world`.

Like the real engine, it starts on hard with a running clock, delays commands, draws chat lines, loads terrain
gradually after a teleport, and respawns a dead player within one step and without effects.
"""

import argparse
import itertools
import json
import math
import re
import socketserver
import struct
import threading
from collections import Counter, deque
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Self
from xml.etree import ElementTree

import numpy as np

from rocket_agent.errors import InputError
from rocket_agent.game import BUTTONS, HOTBAR_SLOTS, SERVER_DELAY, Action, Frame, ItemStack, Observation
from rocket_agent.rules import get_durability
from rocket_agent.rules.screens import DEGREES_PER_PIXEL
from rocket_agent.rules.survival import ARMOR_SLOT_NAMES
from rocket_agent.scene import Scene
from rocket_agent.spatial.block_grid import get_cell
from rocket_agent.worlds.voxel.mechanics import Mechanics
from rocket_agent.worlds.voxel.world import VoxelWorld

OK = struct.pack("!I", 1)
VIDEO_SETTINGS = {"Width": 640, "Height": 360, "GuiScale": 1, "FOVSetting": 70}
CHAT_TICKS, CHAT_LINE_COUNT, CHAT_LINE_HEIGHT, CHAT_BOTTOM, CHAT_WIDTH = 200, 10, 9, 320, 324
CHAT_RULES = ("sendCommandFeedback", "announceAdvancements", "showDeathMessages")
ADVANCEMENT_ITEMS = {"cobblestone", "stone_pickaxe", "iron_ingot", "iron_pickaxe", "diamond", "obsidian"}
FORK_PREFIX = "/execute as @s run "  # a forked command's errors are discarded
SKY_COLOR = (180, 208, 255)
HORIZON_ROW = 120  # no terrain is drawn above it during loading


@dataclass(frozen=True)
class Faults:
    """Injected deviations from the engine behaviour that the project assumes."""

    flip_pitch: bool = False
    flip_yaw: bool = False
    flip_frame: bool = False  # top row first
    flip_voxels: bool = False  # mirrored in x
    moved_slot: tuple[int, int, int] | None = None  # a slot, and how far right and down it moves in pixels
    extra_lag: int = 0  # ticks of inventory delay, added to the voxel world's own
    no_counter: str | None = None  # a group that is never sent
    server_delay: int = SERVER_DELAY
    camera: dict[str, float] = field(default_factory=dict)  # replaces fields of the voxel world's `Mechanics`
    loading_ticks: int = 60  # after a teleport; no block can be set during the first half
    ignored_command: str | None = None  # a regular expression
    ignored_button: str | None = None
    voxel_origin: str = "cell"  # or "truncated", which rounds toward 0, or "exact", for fractional offsets
    unlisted_blocks: tuple[str, ...] = ()  # in block queries
    undoes_placement: bool = False  # as a server may, since MineRL moves only the client's player
    difficulty: str = "hard"
    host: str = "127.0.0.1"
    die_after: int | None = None  # ticks, after which the connection drops
    hang_after: int | None = None


class Mission:
    """One episode, in the message format of the client that requested it."""

    def __init__(self, world: VoxelWorld, faults: Faults, xml: bytes, token: str) -> None:
        self.world, self.faults = world, faults
        self.ticks = 0
        self.commands: list[str] = []
        self.rejected_commands: list[str] = []  # like Minecraft, it reports no command failures
        self.seed = int(token.split(":")[5])
        root = ElementTree.fromstring(xml)
        # The engine sends only what the mission asks for, and draws at the size and scale that it names.
        for handler_name in ("FullInventory", "FullStats", "EquippedItem"):
            assert root.find(f".//{{*}}ObservationFrom{handler_name}") is not None, handler_name
        assert {name: float(root.findtext(f".//{{*}}{name}")) for name in VIDEO_SETTINGS} == VIDEO_SETTINGS
        self.minestudio = root.find(".//{*}ChatCommands") is not None
        inventory: Counter[str] = Counter()
        for stack in root.iterfind(".//{*}InventoryObject"):
            inventory[stack.attrib["type"]] += int(stack.attrib["quantity"])
        biome = root.findtext(".//{*}PreferredSpawnBiome")
        scene = Scene(inventory=inventory, biome=biome, difficulty=faults.difficulty, time=0)
        world._mechanics = Mechanics(faults.server_delay, **faults.camera)
        self._history = deque([world.reset(abs(self.seed), scene)], maxlen=faults.extra_lag + 1)
        self._origin = np.zeros(3, int)
        self._query_bounds = [0] * 6
        self._cursor_offset = np.zeros(2)  # the real cursor position minus the client's estimate
        self._queued_commands: deque[tuple[int, str]] = deque()  # with the tick at which each one runs
        self._chat_rules = dict.fromkeys(CHAT_RULES, True)
        self._chat_ticks = [0] * len(ADVANCEMENT_ITEMS & inventory.keys())  # when each line was added
        self._teleport_tick = -math.inf
        if (placement := root.find(".//{*}Placement")) is not None and not faults.undoes_placement:
            self._set_origin([placement.attrib[axis] for axis in "xyz"])

    @property
    def observation(self) -> Observation:
        return self._history[-1]

    @property
    def chat_line_count(self) -> int:
        return min(sum(self.ticks - tick < CHAT_TICKS for tick in self._chat_ticks), CHAT_LINE_COUNT)

    @property
    def loaded_fraction(self) -> float:
        return min((self.ticks - self._teleport_tick) / self.faults.loading_ticks, 1)

    def step(self, lines: str) -> None:
        keys = dict(line.split(" ", 1) for line in lines.splitlines())
        if "chat" in keys:
            self._queued_commands.append((self.ticks + self.faults.server_delay, keys["chat"]))
        while self._queued_commands and self._queued_commands[0][0] <= self.ticks:
            self._run_chat_message(self._queued_commands.popleft()[1])
        self._query_bounds = [int(bound) for bound in keys.get("voxels", "0,0,0,0,0,0").split(",")]
        pitch, yaw = map(float, keys["camera"].split())
        keys.pop(self.faults.ignored_button, None)
        action = Action(
            **{button: int(keys.get(button, 0)) == 1 for button in BUTTONS},
            hotbar=next((slot for slot in range(HOTBAR_SLOTS) if int(keys[f"hotbar.{slot + 1}"])), None),
            pitch=-pitch if self.faults.flip_pitch else pitch,
            yaw=-yaw if self.faults.flip_yaw else yaw,
        )
        was_dead = self.world.simulation.avatar.health <= 0
        observation = self.world.step(self._apply_moved_slot(action))
        self._history.append(self._respawn_player() if was_dead or observation.health <= 0 else observation)
        self.ticks += 1

    def render_frame(self) -> Frame:
        """Return the voxel world's frame with the chat lines, and without the terrain that is not loaded."""
        frame = self.observation.frame.copy()
        if self.observation.screen_open:
            return frame
        if self.loaded_fraction < 1:  # near terrain appears first
            visible_fraction = max(2 * self.loaded_fraction - 1, 0)
            frame[: round(CHAT_BOTTOM - (CHAT_BOTTOM - HORIZON_ROW) * visible_fraction)] = SKY_COLOR
        frame[CHAT_BOTTOM - CHAT_LINE_HEIGHT * self.chat_line_count : CHAT_BOTTOM, :CHAT_WIDTH] //= 2
        return frame

    def encode_frame(self) -> bytes:
        return self.render_frame()[:: 1 if self.faults.flip_frame else -1].tobytes()

    def encode_info(self) -> bytes:
        observation, slots = self.observation, self._history[0].slots
        x, y, z = np.add(observation.pose.position, self._origin)
        equipment = {"mainhand": observation.held, "offhand": None}
        equipment |= zip(ARMOR_SLOT_NAMES, observation.armor, strict=True)
        info: dict[str, Any] = {
            **{
                group: counts
                for group, counts in observation.counters.items()
                if group != self.faults.no_counter
            },
            **{"xpos": x, "ypos": y, "zpos": z, "pitch": observation.pose.pitch, "yaw": observation.pose.yaw},
            "isGuiOpen": observation.screen_open,
            "life_stats": {"life": observation.health, "food": observation.food, "is_alive": True},
            "equipped_items": {slot: _serialize_equipment(stack) for slot, stack in equipment.items()},
        }
        if self.minestudio:
            stacks = [stack or ItemStack("none", 0) for stack in slots]
            info["inventory"] = [
                {"slot_id": slot, **_serialize_stack(stack)} for slot, stack in enumerate(stacks)
            ]
            info |= {
                "health": observation.health,
                "food_level": float(observation.food),
                "voxels": self._query_voxels(),
                "mobs": [],
            }
        else:
            info["inventory"] = [_serialize_stack(stack) for stack in slots if stack]
        return json.dumps(info).encode()

    def _respawn_player(self) -> Observation:
        self._add_chat_line("showDeathMessages")
        self.world.command("/effect clear")
        self.world.simulation.inventory.selected = 0
        return self.world.step(Action())

    def _apply_moved_slot(self, action: Action) -> Action:
        """Redirect the cursor from the moved slot's new position to the slot, and from its old one to the
        panel.
        """
        screens, previous_offset = self.world.simulation.screens, self._cursor_offset
        self._cursor_offset = np.zeros(2)
        if self.faults.moved_slot is None or screens.menu is None:
            return action
        slot, *shift = self.faults.moved_slot
        motion = np.array([action.yaw, action.pitch]) / DEGREES_PER_PIXEL
        intended_position = np.array([screens.mouse.x, screens.mouse.y]) - previous_offset + motion
        layout = screens.menu.layout
        if layout.find_slot(*intended_position - shift) == slot:
            self._cursor_offset = -np.array(shift, float)
        elif layout.find_slot(*intended_position) == slot:
            self._cursor_offset = np.add(layout.panel[:2], 2) - intended_position
        yaw, pitch = ((motion + self._cursor_offset - previous_offset) * DEGREES_PER_PIXEL).tolist()
        return replace(action, pitch=pitch, yaw=yaw)

    def _run_chat_message(self, message: str) -> None:
        command = message.replace(FORK_PREFIX, "/", 1)
        self.commands.append(command)
        if self.faults.ignored_command and re.search(self.faults.ignored_command, command):
            return
        if self._run_command(command):
            self._add_chat_line("sendCommandFeedback")
        elif not message.startswith(FORK_PREFIX):
            self._chat_ticks.append(self.ticks)

    def _run_command(self, command: str) -> bool:
        """Run `command`, and return whether Minecraft would count it as a success."""
        simulation = self.world.simulation
        match command.split():
            case ["/gamerule", rule, value] if rule in CHAT_RULES:
                self._chat_rules[rule] = value == "true"
            case ["/gamerule", "doWeatherCycle", _]:
                pass
            case ["/tp", _, *position] if len(position) == 3 and not set("~^") & set(command):
                self._set_origin(position)
            case ["/spawnpoint"]:
                self.world.command("/setworldspawn")
            case ["/setblock" | "/fill", *_] if self.loaded_fraction < 0.5:
                return False
            case ["/difficulty", difficulty] if difficulty == simulation.environment.difficulty:
                return False
            case ["/kill", "@e[type=item]"] if not simulation.drops:
                return False
            case _:
                try:
                    self.world.command(command)
                except InputError:
                    self.rejected_commands.append(command)
                    return False
        return True

    def _add_chat_line(self, rule: str) -> None:
        if self._chat_rules[rule]:
            self._chat_ticks.append(self.ticks)

    def _set_origin(self, position: list[str]) -> None:
        """Offset the reported coordinates by whole blocks without moving the player: the world is small."""
        self._teleport_tick = self.ticks
        self._origin = (
            np.floor(np.array(position, float)) - np.floor(self.observation.pose.position)
        ).astype(int)

    def _query_voxels(self) -> list[dict[str, Any]]:
        """Return the non-air blocks by offset from the player's cell. The upper bounds are exclusive."""
        position = self.observation.pose.position
        x, y, z = cell = get_cell(position)
        reported_position = np.add(position, self._origin)
        shift = {
            "cell": (0, 0, 0),
            "truncated": np.floor(reported_position) - np.trunc(reported_position),
            "exact": np.subtract(cell, position),
        }[self.faults.voxel_origin]
        mirror = -1 if self.faults.flip_voxels else 1
        unlisted_blocks = ("air", *self.faults.unlisted_blocks)
        return [
            {"type": f"minecraft:{block}", "x": dx + shift[0], "y": dy + shift[1], "z": dz + shift[2]}
            for dx, dy, dz in itertools.product(
                *map(range, self._query_bounds[::2], self._query_bounds[1::2])
            )
            if (block := self.world.block((x + mirror * dx, y + dy, z + dz))) not in unlisted_blocks
        ]


class Connection(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True
    server: "EngineServer"

    def handle(self) -> None:
        with suppress(ConnectionError, struct.error):  # the client went away
            assert self._receive_message() == b"<MalmoEnv0.37.0/>"
            while self._handle_message(self._receive_message()):
                pass

    def _handle_message(self, message: bytes) -> bool:
        server = self.server
        if message.startswith(b"<StepClient0>"):
            mission = server.mission
            if mission.ticks == mission.faults.hang_after:
                server.closed.wait()
            if mission.ticks == mission.faults.die_after or server.closed.is_set():
                return False
            mission.step(message.decode().removeprefix("<StepClient0>").removesuffix("</StepClient0 >"))
            self._send_messages(
                mission.encode_frame(), struct.pack("!dbb", 0.0, False, True), mission.encode_info()
            )
        elif message.startswith(b"<MissionInit"):
            server.mission = Mission(server.world, server.faults, message, self._receive_message().decode())
            self._send_messages(OK)
        elif message == b"<Peek/>":
            self._send_messages(server.mission.encode_frame(), server.mission.encode_info(), b"\0")
        elif message == b"<Quit/>":
            self._send_messages(OK)
        else:
            assert message in (b"<StepServer></StepServer>", b"<Disconnect/>"), message
        return message != b"<Disconnect/>"

    def _receive_message(self) -> bytes:
        (length,) = struct.unpack("!I", self.rfile.read(4))
        return self.rfile.read(length)

    def _send_messages(self, *messages: bytes) -> None:
        self.wfile.write(b"".join(struct.pack("!I", len(message)) + message for message in messages))


class EngineServer(socketserver.ThreadingTCPServer):
    """`faults` may be replaced at any time, and applies from the next reset."""

    allow_reuse_address = daemon_threads = True
    mission: Mission

    def __init__(self, faults: Faults | None = None, port: int = 0) -> None:
        self.faults = faults or Faults()
        super().__init__((self.faults.host, port), Connection)
        self.port = self.server_address[1]
        self.world = VoxelWorld()
        self.closed = threading.Event()

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.closed.set()
        self.shutdown()
        self.server_close()


def _serialize_stack(stack: ItemStack) -> dict[str, Any]:
    return {"type": stack.item, "quantity": stack.quantity}


def _serialize_equipment(stack: ItemStack | None) -> str:
    item, _, damage = stack or ItemStack("air")
    return json.dumps({"type": item, "damage": damage, "maxDamage": get_durability(item) if stack else 0})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Serve the voxel world as Minecraft's engine.")
    parser.add_argument("--port", "--envPort", type=int, default=9000)
    parser.add_argument("--faults", type=json.loads, default={}, help='such as {"flip_yaw": true}')
    options = parser.parse_args()
    engine = EngineServer(Faults(**options.faults), options.port)
    print("CLIENT enter state: DORMANT", flush=True)
    engine.serve_forever()
