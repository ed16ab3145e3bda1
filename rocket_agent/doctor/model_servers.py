"""Checks the model server of a chat planner or a pointing localizer."""

from collections.abc import Mapping
from typing import Any

import openai
from pydantic import TypeAdapter

from rocket_agent import registry
from rocket_agent.doctor.report import Verdict
from rocket_agent.graphs.planners.chat import ChatPlanner
from rocket_agent.inference.chat_client import create_chat_client, translate_service_errors
from rocket_agent.settings import PartKind, Settings
from rocket_agent.tools.localizers.pointing import VLLM_URL, PointingLocalizer

_PROBE_TIMEOUT = 10.0  # seconds


def check_model_server(settings: Settings, kind: PartKind, part: Any) -> tuple[Verdict, str]:
    """Return the verdict and its detail for the server of `part`. One that uses no server is ready."""
    options, entry = settings.options.get(kind, {}), registry.resolve_part_spec(kind, settings.parts[kind])
    if (
        not isinstance(part, PointingLocalizer | ChatPlanner)
        or options.get("replay")
        or TypeAdapter(bool).validate_python(options.get("in_process", False))
    ):
        return Verdict.OK, "Ready."
    if (provider := {**entry.options, **options}.get("provider", "openai")) != "openai":
        return Verdict.UNCHECKED, f"The package of {provider} is installed. Its server and key are not tried."
    localizer_model = part.model if isinstance(part, PointingLocalizer) else None
    model = localizer_model or entry.argument or options.get("model")
    if options.get("base_url"):
        return _check_served_models(model, options)
    if isinstance(part, PointingLocalizer) and part.default_url == VLLM_URL:
        return Verdict.UNCHECKED, (
            f"It needs a server: `vllm serve {model} --trust-remote-code`. "
            f"Add `--set {kind}.base_url={VLLM_URL}` to have that checked."
        )
    return Verdict.UNCHECKED, f"A key is set. It is tried only against a {kind}.base_url that you name."


def _check_served_models(model: str | None, options: Mapping[str, Any]) -> tuple[Verdict, str]:
    """List the server's models, which is free and verifies both the URL and the key."""
    url = options["base_url"]
    chat = create_chat_client(
        "", base_url=url, api_key_env=options.get("api_key_env"), timeout=_PROBE_TIMEOUT, retries=0
    )
    with translate_service_errors(chat):
        try:
            listing = chat.root_client.get("/models", cast_to=object)
            served = [str(entry["id"]).removeprefix("models/") for entry in listing["data"]]
        except (openai.NotFoundError, KeyError, TypeError, ValueError):
            return Verdict.UNCHECKED, f"{url} answers, but lists no models. Most addresses end in /v1."
    if model and model not in served:
        return (
            Verdict.FAILED,
            f"{url} does not serve {model}. Name one that it does: {', '.join(served[:8])}.",
        )
    return Verdict.OK, f"{url} serves {model or 'models'}."
