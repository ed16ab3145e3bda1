import json
import random
import string
import time

import pytest

from rocket_agent.config import redaction
from rocket_agent.config.redaction import redact_secrets, redact_strings, register_secrets
from rocket_agent.settings import Settings

SECRET = "Zq7xW2pL9vKd"


@pytest.fixture(autouse=True)
def empty_registry(monkeypatch):
    monkeypatch.setattr(redaction, "_registered_secrets", set())


@pytest.mark.parametrize(
    "name",
    [
        "Authorization",
        "Proxy-Authorization",
        "X-Api-Key",
        "x-goog-api-key",
        "Cookie",
        "Set-Cookie",
        "accessToken",
        "clientSecret",
        "apiKey",
        "APIKey",
        "apikey",
        "API_KEY_2",
        "authtoken",
        "dbPassword",
        "passphrase",
        "privateKey",
        "credentials",
        "auth",
        "key",
    ],
)
def test_named_secret_is_removed_in_every_notation(name):
    fields = {name: SECRET}
    notations = [
        fields,
        [{"nested": fields}],
        json.dumps(fields),
        json.dumps({"outer": json.dumps(fields)}),
        json.dumps(fields)[:-2],
        f"Request failed with {fields!r}.",
        f"Request failed with {json.dumps(json.dumps(fields))}.",
        f"{name}: {SECRET}",
        f"planner.{name}={SECRET}",
        f"http://localhost/v1?a=1&{name}={SECRET}",
        {"headers": [[name, SECRET]]},
        {"headers": [{"name": name, "value": SECRET}]},
    ]
    for value in notations:
        for keep_plain_keys in (False, True):
            redacted = redact_secrets(value, keep_plain_keys=keep_plain_keys)
            assert SECRET not in json.dumps(redacted)
            assert redact_secrets(redacted, keep_plain_keys=keep_plain_keys) == redacted


def test_unknown_header_is_redacted_by_value():
    headers = {"Gateway": SECRET, "Content-Type": "application/json", "X-Region": "eu-west-1"}
    expected = headers | {"Gateway": "***"}
    assert redact_secrets({"extraHeaders": headers}) == {"extraHeaders": expected}
    assert json.loads(redact_secrets({"headers": json.dumps(headers)})["headers"]) == expected


def test_url_password_with_any_characters_is_removed():
    generator = random.Random(0)
    for _ in range(500):
        password = "".join(generator.choices(string.punctuation + " aé1", k=generator.randint(1, 12)))
        url = f"https://me:{password}@models.example:8000/v1"
        assert redact_secrets(url) == redact_strings(url) == "https://***@models.example:8000/v1"
        assert redact_secrets(f"Cannot reach {url}.") == "Cannot reach https://***@models.example:8000/v1."
    assert (
        redact_secrets("http://me:123/abc@host")
        == redact_secrets(f"http://{SECRET}@host")
        == "http://***@host"
    )
    assert redact_secrets({"proxy": "me:p/w@host:3128"}) == {"proxy": "***@host:3128"}


@pytest.mark.parametrize(
    "value",
    [
        *({"key": key} for key in ("a", "jump", "F3", "hotbar.1", "minecraft:oak_log", 3, ["w", "a"])),
        {"sort_key": "name", "hotkey": "e", "use_auth": True, "input_tokens": 5, "compass": 1},
        {"inventory": {"cookie": 3}, "items": ["cookie", "bread"], "counts": [["cookie", 3]]},
        "task.yaml:2: token: Unknown key 'token'.",
        "It needs {'cookie': 3}, or cookie: 3.",
        "http://localhost:8000/models/molmo@v2",
        "https://models.example:8000/@a",
        "http://models.example:8000 is down, so write to ops@example.org",
        '{"a":1,  "b":[2]}',
    ],
)
def test_non_secret_step_argument_is_unchanged(value):
    assert redact_secrets(value, keep_plain_keys=True) == value


def test_configured_secret_is_masked_where_a_message_repeats_it(monkeypatch):
    monkeypatch.setenv("GATEWAY", "from-Variable-77x")
    monkeypatch.setenv("OTHER_API_KEY", "sk-environment")
    message = f"rejected {SECRET}, p%2Fw0rd9, from-Variable-77x, sk-environment"
    assert redact_secrets(message) == message
    options = {"headers": json.dumps({"Authorization": f"Bearer {SECRET}"}), "api_key_env": "GATEWAY"}
    Settings(localizer="molmo:http://me:p/w0rd9@localhost", options={"planner": options})
    assert redact_secrets(message) == "rejected ***, ***, ***, ***"


def test_placeholder_secret_does_not_mask_ordinary_words():
    register_secrets({"api_key": "EMPTY", "token": "oak_planks"})
    assert redact_secrets("EMPTY chest, 4 oak_planks") == "EMPTY chest, 4 oak_planks"


@pytest.mark.parametrize("unit", ["a", "a:", "://a:", 'token="', "?a=", "[", "x-a: "])
def test_long_text_is_redacted_quickly(unit):
    started = time.process_time()
    redact_secrets(unit * (100_000 // len(unit)))
    assert time.process_time() - started < 5
