"""The client process of the bridge: `python client.py SIMULATOR ENGINE_PORT SOCKET_FD`.

It runs in the simulator's own environment, on Python 3.10 or later, so it cannot import `rocket_agent`.
"""

import json
import os
import socket
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import MagicMock

COUNTERS = ("mine_block", "kill_entity", "use_item", "craft_item", "pickup", "break_item", "drop", "custom")
Report = tuple[dict[str, Any], Any]  # plain values, and the frame
EQUIPMENT_SLOTS = ("mainhand", "head", "chest", "legs", "feet")
Inventory = dict[int, dict[str, Any]]


class Client:
    """The base class of both simulators' clients. MineStudio's inner environment is a copy of MineRL's."""

    env: Any = None

    def __init__(self, port: int) -> None:
        # Both clients accept this object as an engine instance, and do not terminate it.
        self.engine = SimpleNamespace(
            host="127.0.0.1", port=port, client_socket=None, running=False, had_to_clean=False
        )

    def attach_environment(self, env: Any, seed: int) -> None:
        """Close the previous environment, connect `env` to the engine, and seed it with `seed`."""
        if self.env is not None:
            self.env.close()
        self.env = env
        env.instances = [self.engine]
        # The bridge has its own timeouts. The client's, of 120 s or 240 s, would interrupt world generation.
        vars(sys.modules[type(env).__module__.replace("_singleagent", "_multiagent")])["SOCKTIME"] = None
        env.seed(seed, seed_spaces=False)  # the spaces would refuse a negative seed

    def check_step_info(self, info: dict[str, Any]) -> None:
        """Raise `ConnectionError` if `info` has an error. Otherwise clear the environment's done flags."""
        if "error" in info:  # the observation that comes with this is random noise
            raise ConnectionError(info["error"])
        # A death marks the episode as done, although the engine respawns the player and continues.
        self.env.done = False
        self.env.has_finished = dict.fromkeys(self.env.has_finished, False)

    def describe_error(self, error: Exception) -> str:
        """Return a message for `error`.

        The connection is checked first, because its loss raises unrelated errors.
        """
        if self.engine.had_to_clean:
            return f"no engine is listening on port {self.engine.port}."
        if self.engine.client_socket and _is_closed(self.engine.client_socket):
            return "it lost the connection to its engine."
        return f"{type(error).__name__}: {error}"


class MineStudio(Client):
    def __init__(self, port: int) -> None:
        super().__init__(port)
        # The package imports these large modules for policy heads that its simulator never calls.
        stub_module = MagicMock(**{"nn.Module": object, "nn.ModuleDict": dict, "nn.ModuleList": list})
        for name in ("torch", "torch.nn.functional", "torch.nn.init", "einops", "gym3", "gym3.types"):
            sys.modules[name] = stub_module
        sys.modules["torch.nn"] = stub_module.nn
        # The engine is already running. An empty jar keeps the client from asking to download one.
        os.environ["MINESTUDIO_DIR"] = str(home := Path("minestudio").absolute())
        (libraries := home / "engine/build/libs").mkdir(parents=True)
        (libraries / "mcprec-6.13.jar").touch()

    def reset(self, seed: int, inventory: Inventory, biome: str | None) -> Report:
        from minestudio.simulator import MinecraftSim

        self.sim = MinecraftSim(action_type="env", inventory=inventory, preferred_spawn_biome=biome)
        self.attach_environment(self.sim.env, seed)
        return self.build_report(self.sim.reset()[1])

    def step(self, keys: dict[str, Any]) -> Report:
        return self.build_report(self.sim.step(self.sim.noop_action() | keys)[4])

    def build_report(self, info: dict[str, Any]) -> Report:
        """Convert a step's `info` to the bridge's report and frame."""
        self.check_step_info(info)
        equipment = [info["equipped_items"][slot] for slot in EQUIPMENT_SLOTS]
        return {
            "stacks": [{"slot": slot, **stack} for slot, stack in info["inventory"].items()],
            "equipment": [{"type": str(item["type"]), "damage": int(item["damage"])} for item in equipment],
            "pose": [info["player_pos"][name] for name in ("x", "y", "z", "pitch", "yaw")],
            "health": info.get("health", 20.0),  # the client treats these two as optional
            "food": info.get("food_level", 20),
            "screen_open": info["is_gui_open"],
            "counters": {group: info.get(group, {}) for group in COUNTERS},
            "voxels": info.get("voxels", []),
        }, info["pov"]


class MineRL(Client):
    def reset(
        self, seed: int, inventory: Inventory, biome: str | None, position: list[float] | None
    ) -> Report:
        from minerl.herobraine.env_specs.human_survival_specs import HumanSurvival
        from minerl.herobraine.hero import handlers

        class RawInventoryObservation(handlers.FlatInventoryObservation):
            """Returns the engine's JSON unchanged.

            The default handler sums the stacks, which loses their order.
            """

            def from_hero(self, info: dict[str, Any]) -> dict[str, Any]:
                return info

        class Survival(HumanSurvival):
            def create_observables(self) -> list[Any]:
                # The last two make the engine send the equipment, and the pose, health, food and counters.
                return [
                    handlers.POVObservation(self.resolution),
                    RawInventoryObservation(["air"]),
                    handlers.EquippedItemObservation(["air"], _default="air", _other="air"),
                    handlers.ObservationFromLifeStats(),
                ]

            def create_agent_start(self) -> list[Any]:
                return [
                    *super().create_agent_start(),
                    handlers.InventoryAgentStart(inventory),
                    *([handlers.PreferredSpawnBiome(biome)] if biome else []),
                    *([handlers.AgentStartPlacement(*position)] if position else []),
                ]

        self.attach_environment(Survival().make(), seed)
        return self.build_report(self.env.reset(), {})

    def step(self, keys: dict[str, Any]) -> Report:
        observation, _, _, info = self.env.step(self.env.noop_action() | keys)
        return self.build_report(observation, info)

    def build_report(self, observation: dict[str, Any], info: dict[str, Any]) -> Report:
        """Convert a step's `observation` and `info` to the bridge's report and frame."""
        self.check_step_info(info)
        raw_info = observation["inventory"]
        return {
            "stacks": raw_info["inventory"],
            "equipment": [json.loads(raw_info["equipped_items"][slot]) for slot in EQUIPMENT_SLOTS],
            "pose": [raw_info[name] for name in ("xpos", "ypos", "zpos", "pitch", "yaw")],
            "health": raw_info["life_stats"]["life"],
            "food": raw_info["life_stats"]["food"],
            "screen_open": raw_info["isGuiOpen"],
            "counters": {group: raw_info.get(group, {}) for group in COUNTERS},
        }, observation["pov"]


def _is_closed(connection: socket.socket) -> bool:
    try:
        connection.setblocking(False)
        return not connection.recv(1)
    except OSError as error:
        return not isinstance(error, BlockingIOError)


def main(simulator: str, port: int, descriptor: int) -> None:
    """Serve requests from the socket `descriptor` with the client of `simulator` on `port`."""
    client = {"minestudio": MineStudio, "minerl": MineRL}[simulator](port)
    bridge = socket.socket(fileno=descriptor)
    for request in bridge.makefile("rb"):
        method, arguments = json.loads(request)
        try:
            report, frame = getattr(client, method)(**arguments)
            reply = json.dumps(report).encode() + b"\n" + frame.tobytes()
        except Exception as error:
            reply = json.dumps({"error": client.describe_error(error)}).encode() + b"\n"
        bridge.sendall(reply)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
