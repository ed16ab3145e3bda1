"""Resolution and loading of transformers models: from a directory, from the hub's cache, or by download."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from io import StringIO
from pathlib import Path
from typing import Any

import huggingface_hub
from huggingface_hub.constants import HF_HUB_ETAG_TIMEOUT
from huggingface_hub.errors import HFValidationError
from safetensors import SafetensorError
from tqdm import tqdm

from rocket_agent.errors import InputError, ServiceError

MODEL_FILES = ["*.json", "*.safetensors", "*.jinja", "*.txt"]  # no pickles and no code
WEIGHT_FILES = ("model.safetensors", "model.safetensors.index.json")
_MB = 1_000_000


def resolve_model_directory(name: str) -> Path:
    """Return the directory of the model with path or hub id `name`. A cached one needs no network call.

    Raises:
        InputError: `name` is neither a directory nor a valid hub id.
        ServiceError: The download failed.
    """
    if (directory := Path(name).expanduser()).is_dir():
        return directory
    try:
        for weights in WEIGHT_FILES:
            cached = huggingface_hub.try_to_load_from_cache(name, weights)
            if isinstance(cached, str) and _is_complete(Path(cached).parent):
                return Path(cached).parent
        # The download's own first request has no timeout, and a firewall may never answer it.
        huggingface_hub.HfApi().model_info(name, timeout=HF_HUB_ETAG_TIMEOUT)
        return Path(
            huggingface_hub.snapshot_download(
                name, allow_patterns=MODEL_FILES, tqdm_class=_make_progress_class(name)
            )
        )
    except HFValidationError:
        raise InputError(f"{name!r} is neither a directory nor a model id on the Hugging Face hub.") from None
    except Exception as error:  # the hub client raises its own errors, its HTTP library's and the disk's
        raise ServiceError(
            f"Could not download {name} ({type(error).__name__}). Run `hf download {name}` online, "
            f"or copy https://huggingface.co/{name} into a directory and pass its path."
        ) from error


def resolve_model_file(name: str, filename: str) -> Path:
    """Return the file `filename` of the hub id `name`. Raises `ServiceError` if its download fails."""
    if isinstance(cached := huggingface_hub.try_to_load_from_cache(name, filename), str):
        return Path(cached)
    try:
        return Path(huggingface_hub.hf_hub_download(name, filename))
    except Exception as error:  # as in `resolve_model_directory`
        raise ServiceError(
            f"Could not download {filename} of {name} ({type(error).__name__}). "
            f"Run `hf download {name} {filename}` online."
        ) from error


def load_pretrained_model(model_class: Any, directory: Path, **settings: Any) -> Any:
    """Load `model_class` from `directory` for inference, passing `settings` to `from_pretrained`.

    Raises:
        InputError: Loading failed, or a weight is missing, which transformers would initialise randomly.
    """
    try:
        with _suppress_transformers_output():
            model, report = model_class.from_pretrained(
                directory, use_safetensors=True, trust_remote_code=False, output_loading_info=True, **settings
            )
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise InputError(f"Cannot load the model in {directory}: {str(error).splitlines()[0]}") from error
    if missing := sorted(report["missing_keys"]):
        raise InputError(f"The model in {directory} lacks {len(missing)} weights, such as {missing[0]}.")
    return model.requires_grad_(False).eval()


def _make_progress_class(name: str) -> Any:
    """Return a tqdm class that prints whole lines, since bars are lost in logs and corrupt live displays."""
    printed_tenths = 0

    class LineProgress(tqdm):
        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **options | {"file": StringIO(), "disable": False})

        def display(self, *_: Any, **__: Any) -> None:
            nonlocal printed_tenths  # the hub keeps more than one bar for the same bytes
            if (
                self.unit == "B"
                and self.total > _MB
                and (tenths := 10 * self.n // self.total) > printed_tenths
            ):
                printed_tenths = tenths
                print(f"Downloading {name}: {self.n / _MB:.0f} of {self.total / _MB:.0f} MB", file=sys.stderr)

    return LineProgress


def _is_complete(directory: Path) -> bool:
    """Return False if an interrupted download left the configuration or a shard missing."""
    index = directory / WEIGHT_FILES[1]
    shards = json.loads(index.read_bytes())["weight_map"].values() if index.exists() else []
    return all((directory / name).exists() for name in {"config.json", *shards})


@contextmanager
def _suppress_transformers_output() -> Iterator[None]:
    """Temporarily disable transformers' progress bar and loading report."""
    from transformers.utils import logging  # slow to import, and `resolve_model_directory` does not need it

    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()
