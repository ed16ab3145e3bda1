"""`PROVIDER:MODEL` planners, through LangChain's `init_chat_model`."""

import json
import sys

import pytest
from langchain.chat_models import base
from langchain_core.language_models import GenericFakeChatModel
from pydantic import SecretStr
from support.chat_server import ChatServer, Reply

from rocket_agent import registry
from rocket_agent.errors import HttpStatusError, InputError
from rocket_agent.inference.chat_client import translate_service_errors
from rocket_agent.parts import Situation
from rocket_agent.steps import Craft, Goal


def test_registry_lists_every_langchain_provider():
    assert base._BUILTIN_PROVIDERS.keys() <= registry.CHAT_PROVIDERS


def test_provider_plans_with_its_own_class_and_options(monkeypatch):
    monkeypatch.setenv("TEST_KEY", "azure-secret")
    reply = json.dumps({"steps": [{"kind": "craft", "item": "#planks"}]})
    with ChatServer(Reply("No tool support", status=400), reply) as server:
        model_options = json.dumps({"azure_endpoint": server.url, "api_version": "2024-10-21"})
        options = {"api_key_env": "TEST_KEY", "model_options": model_options}
        planner = registry.build_part("planner", "Azure-OpenAI:ft:model", options)
        assert planner.plan(Situation(Goal.from_text("planks"), {"oak_log": 1})) == [Craft(item="#planks")]
    assert (type(planner._backend).__name__, server.requests[1]["model"]) == ("AzureChatOpenAI", "ft:model")


@pytest.mark.parametrize(
    ("spec", "message"), [("anthropic:claude", "pip install langchain-anthropic"), ("ollama", "model name")]
)
def test_missing_package_or_model_raises_input_error(spec, message, monkeypatch):
    monkeypatch.setitem(sys.modules, "langchain_anthropic", None)
    with pytest.raises(InputError, match=message):
        registry.build_part("planner", spec)


def test_provider_error_keeps_its_status_and_text_without_the_key():
    class ModelWithKey(GenericFakeChatModel):
        token: SecretStr = SecretStr("abc123")

    class ProviderError(Exception):
        status_code = 400

    with (
        pytest.raises(HttpStatusError) as error_info,
        translate_service_errors(ModelWithKey(messages=iter([]))),
    ):
        raise ProviderError("abc123 may not send images")
    assert (error_info.value.status, error_info.value.body) == (400, "[key] may not send images")
