"""Saving and strict loading of checkpoints: directories with config.json and model.safetensors."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from pydantic import ValidationError
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor

from rocket_agent.errors import InputError
from rocket_agent.inference.hub import resolve_model_directory
from rocket_agent.policy.base_network import Network, PolicyNetwork
from rocket_agent.policy.checkpoint_formats import CheckpointFormat, Rocket2Format, detect_format
from rocket_agent.policy.config import CONFIG_FILE, WEIGHTS_FILE, PolicyConfig
from rocket_agent.policy.network import RocketNetwork
from rocket_agent.runs.files import format_validation_error, write_atomically


def save_checkpoint(network: PolicyNetwork, folder: Path | str) -> None:
    """Write `network` to the directory `folder`, for `load_checkpoint` and `--policy NAME:DIRECTORY`."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    tensors = {name: tensor.cpu().contiguous() for name, tensor in network.state_dict().items()}
    write_atomically(folder / WEIGHTS_FILE, save(tensors))
    write_atomically(folder / CONFIG_FILE, network.config.model_dump_json(indent=2) + "\n")


def load_network(source: Path | str) -> RocketNetwork:
    """Return the ROCKET-1 network of `source`. See `load_checkpoint`."""
    return load_checkpoint(source, RocketNetwork)


def load_checkpoint(source: Path | str, network_class: type[Network]) -> Network:
    """Return the `network_class` of `source`, a directory or a hub id, in float32 and evaluation mode.

    For ROCKET-2's network, `source` may also be a weights file, as ROCKET-3's trainer writes.

    Raises:
        InputError: The checkpoint is missing, corrupt or of another policy, or its tensors do not match its
            config.json.
    """
    checkpoint_format: CheckpointFormat
    if network_class.policy_name == Rocket2Format.policy_name and Path(source).expanduser().is_file():
        path = Path(source).expanduser()
        checkpoint_format = rocket2_format = Rocket2Format(_read_tensors(path))
        with _translate_config_errors(path):
            config: PolicyConfig = rocket2_format.parse_config(rocket2_format.infer_stored_config())
    else:
        path = resolve_checkpoint_directory(source) / WEIGHTS_FILE
        checkpoint_format, config = _read_directory(path.parent, network_class.policy_name)

    # The meta device allocates nothing for weights that are about to be replaced, but its initialisers
    # import torch._dynamo, which takes seconds. The conv network is initialised on the CPU in milliseconds.
    with torch.random.fork_rng(devices=[]), torch.device("cpu" if config.is_small else "meta"):
        network = network_class(config)
    expected, stored = network.state_dict(), checkpoint_format.tensors
    names = checkpoint_format.map_tensor_names(expected)
    if errors := _find_mismatches({names[name]: tensor for name, tensor in expected.items()}, stored):
        raise InputError(f"{path} does not match its {CONFIG_FILE}: {'; '.join(errors)}.")
    # Copied, because the loaded tensors memory-map the file, which a trainer may replace.
    weights = {name: stored[names[name]].to(tensor.dtype, copy=True) for name, tensor in expected.items()}
    network.load_state_dict(weights, assign=True)
    return network.eval()


def resolve_checkpoint_directory(source: Path | str) -> Path:
    """Return the directory of `source`, a path or a hub id. Raises `InputError` if it has no checkpoint."""
    directory = Path(source).expanduser()
    if not directory.exists() and isinstance(source, str) and _is_hub_id(source):
        directory = resolve_model_directory(source)
    if not directory.is_dir():
        raise InputError(
            f"{source} is neither a directory with {CONFIG_FILE} and {WEIGHTS_FILE} "
            "nor a hub id (owner/name)."
        )
    for name in (CONFIG_FILE, WEIGHTS_FILE):
        if not (directory / name).is_file():
            raise InputError(f"The checkpoint {source} has no {name}.")
    return directory


def _is_hub_id(source: str) -> bool:
    """Return whether `source` has the form owner/name, and `owner` is not a local directory."""
    return re.fullmatch(r"\w[\w-]*/\w[\w.-]*", source) is not None and not Path(source).parent.is_dir()


def detect_policy_name(source: Path | str) -> str:
    """Return the value of `--policy` that runs `source`. Raises `InputError` if it is not a checkpoint."""
    if Path(source).expanduser().is_file():
        return Rocket2Format.policy_name
    return _read_config(resolve_checkpoint_directory(source) / CONFIG_FILE)[0].policy_name


def _read_config(path: Path) -> tuple[type[CheckpointFormat], dict[str, Any]]:
    try:
        stored = json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is not valid JSON: {error}") from None
    if not (isinstance(stored, dict) and (format_class := detect_format(stored))):
        raise InputError(f"{path} does not describe a ROCKET-1 policy, or ROCKET-2, STEVE-1 or VPT.")
    return format_class, stored


def _read_directory(directory: Path, policy_name: str) -> tuple[CheckpointFormat, PolicyConfig]:
    format_class, stored = _read_config(directory / CONFIG_FILE)
    if (actual_name := format_class.policy_name) != policy_name:
        raise InputError(f"{directory} is a checkpoint for --policy {actual_name}, not {policy_name}.")
    checkpoint_format = format_class(_read_tensors(directory / WEIGHTS_FILE))
    with _translate_config_errors(directory):
        return checkpoint_format, checkpoint_format.parse_config(stored)


def _read_tensors(path: Path) -> dict[str, Tensor]:
    """Read a safetensors file, or a torch file with bare tensors or a Lightning `state_dict`."""
    if path.suffix == ".safetensors":
        try:
            return load_file(path)
        except SafetensorError as error:
            raise InputError(f"{path} is truncated or is not a safetensors file: {error}") from None
    try:
        stored = torch.load(path, map_location="cpu", weights_only=True)
        tensors = stored.get("state_dict", stored)
        return {name.removeprefix("mine_policy."): tensor.detach() for name, tensor in tensors.items()}
    except Exception as error:  # torch raises many types for a corrupt file
        raise InputError(
            f"{path} is corrupt, or holds objects other than tensors, which are never unpickled "
            f"({type(error).__name__})."
        ) from None


@contextmanager
def _translate_config_errors(source: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"The checkpoint {source} lacks the key {error}.") from None
    except ValidationError as error:
        raise InputError(f"The config of {source} is not valid: {format_validation_error(error)}.") from None
    except (TypeError, ValueError, AttributeError) as error:
        raise InputError(f"The config of {source} has a value of the wrong type: {error}.") from None


def _find_mismatches(expected: Mapping[str, Tensor], stored: Mapping[str, Tensor]) -> list[str]:
    shape_errors = [
        f"{name} is {list(stored[name].shape)}, not {list(tensor.shape)}"
        for name, tensor in expected.items()
        if name in stored and stored[name].shape != tensor.shape
    ]
    errors = {
        "missing": expected.keys() - stored.keys(),
        "unexpected": stored.keys() - expected.keys(),
        "of the wrong shape": shape_errors,
    }
    return [f"{len(names)} {kind} ({_abbreviate_names(names)})" for kind, names in errors.items() if names]


def _abbreviate_names(names: Collection[str]) -> str:
    return ", ".join(sorted(names)[:3]) + (", ..." if len(names) > 3 else "")
