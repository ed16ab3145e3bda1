"""Creates the chat model of any provider that LangChain's `init_chat_model` supports."""

from typing import Any

from langchain.chat_models import init_chat_model
from langchain_core.language_models import BaseChatModel
from pydantic import ValidationError

from rocket_agent.config.redaction import redact_secrets
from rocket_agent.errors import InputError
from rocket_agent.inference.chat_client import (
    create_chat_client,
    read_api_key,
    validate_base_url,
    validate_retry_options,
)

DEFAULT_OPENAI_MODEL = "gpt-4o"


def create_provider_model(
    provider: str,
    model: str | None,
    *,
    base_url: str | None,
    api_key_env: str | None,
    timeout: float,
    retries: int,
    **settings: Any,
) -> BaseChatModel:
    """Return the chat model named `model` of `provider`. The other arguments are as for `create_chat_client`.

    `openai` gives that function's client, which also handles compatible servers.

    Raises:
        InputError: An argument is invalid, or the provider's package or key is missing.
    """
    if provider == "openai":
        return create_chat_client(
            model or DEFAULT_OPENAI_MODEL,
            base_url=base_url,
            api_key_env=api_key_env,
            timeout=timeout,
            retries=retries,
            **settings,
        )
    if not model:
        raise InputError(f"The provider {provider!r} needs a model name, as in {provider}:MODEL.")
    validate_retry_options(timeout, retries)
    arguments = {
        "base_url": base_url and validate_base_url(base_url),
        "api_key": api_key_env and read_api_key(api_key_env, f"{provider}:{model}"),
        "timeout": timeout,
        "max_retries": retries,
        **settings,
    }
    arguments = {name: value for name, value in arguments.items() if value is not None}
    try:
        return init_chat_model(model, model_provider=provider, **arguments)
    except ValidationError as error:  # its text would include the arguments, and so the key
        cause = "; ".join(" ".join([*map(str, each["loc"]), each["msg"]]) for each in error.errors())
    except Exception as error:  # a missing package, or a provider's own error for a missing key
        cause = str(error)
    raise InputError(f"Cannot create the model {provider}:{model}: {redact_secrets(cause)}")
