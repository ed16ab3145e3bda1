"""Removes secrets from values before they are stored, printed or served.

A secret is recognized by its name (`accessToken`), by its position (the login of a URL), or by its value once
`register_secrets` has seen it, which covers an error message that repeats it.
"""

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import PurePath
from typing import Any
from urllib.parse import quote, unquote

HIDDEN = "***"
MIN_REGISTERED_LENGTH = 6  # a shorter value, such as the placeholder `EMPTY`, would match unrelated text

# These match the end of a name in snake case, which excludes `max_tokens`, `key_frames` and `donkey`.
_SECRET_NAME = re.compile(
    r"(?:token|secret|password|passwd|passphrase|authori[sz]ation|authentication|credential"
    r"|(?:api|access|secret|private|auth|license|subscription|client|session|signing|encryption)_?key"
    r"|(?:^|_)(?:o?auth|bearer|jwt|pwd|signature|session_?id))$"
    r"|(?:secret|password|credential|api_?key|access_?token)s$"
)
_AMBIGUOUS_NAME = re.compile(r"(?:^|_)(?:key|pass|sig)$")
_COOKIE_NAME = re.compile(r"cookies?$")
_HEADERS_NAME = re.compile(r"headers?$")
_ADDRESS_NAME = re.compile(r"(?:url|uri|proxy|dsn|endpoint)$")
_HEADER_NAME = re.compile(r"(?:proxy-)?authorization|(?:set-)?cookie|x-[\w-]+|api-key", re.IGNORECASE)
_SECRET_VARIABLE = re.compile(r"(?:KEY|TOKEN|SECRET|PASSWORD)$")

_PLAIN_WORD = re.compile(r"[A-Z]?[a-z]{0,15}|[A-Z]{1,6}|[A-Za-z]{0,5}\d{1,2}|\d{1,5}")
_CREDENTIAL_HINT = re.compile(
    r"^(?:sk|pk|hf|gh[pousr]|xox\w|bearer|basic|token)[-_ ]|secret|passw", re.IGNORECASE
)

# A password may contain any character, so a login extends to the last `@` before the next URL.
_URL_LOGIN = re.compile(
    r"""(?<=://)(?:
        (?!(?:localhost|[\d.]+):\d+[/?\#]) [^\s/:\[]{0,256} : (?!\d{1,5}(?:/\S{0,512})?(?<=/)@)
        (?: (?!\d{1,5}(?:[\s/?\#'",)]|[.:]\s)) (?:(?!://).){0,1024} | \S{0,1024} )
        | [^\s/]{1,1024}
    )(?=@)""",
    re.VERBOSE,
)
_URL_PARAMETER = re.compile(r"(?<=[?&;#])(?P<name>[\w.-]{1,64})=(?P<value>[^&\s'\"]+)")
_FIELD_PREFIX = re.compile(
    r"""(?<![\w.-])(?P<name>[\w.-]{1,64})(?P<quote>\\?["'])?(?P<separator>[ \t]*[:=](?!//)[ \t]*)"""
)
_FIELD_VALUE = re.compile(
    r"""b?"(?P<double>(?:\\.|[^"\\])*)"?|b?'(?P<single>(?:\\.|[^'\\])*)'?|\\"(?P<escaped>.*?)(?:\\"|$)"""
    r"""|(?P<bare>(?:(?i:bearer|basic|token) )?[^\s,&'"})\]]+)"""
)
_HEADER_VALUE = re.compile(r"(?P<bare>[^\r\n]+)")
_BEARER_TOKEN = re.compile(r"(?<=\b[Bb]earer )[\w.~+/=-]{6,}")

_registered_secrets: set[str] = set()


def redact_secrets(value: Any, *, keep_plain_keys: bool = False) -> Any:
    """Return a copy of `value` as JSON values, with each secret replaced by `HIDDEN`.

    Any other object is reduced to its type's name, since its `repr` could contain a secret.
    With `keep_plain_keys`, a field named `key` or `sort_key` is kept if its value is ordinary words, such as
    `jump`. That suits step arguments and trace fields, where such a name rarely denotes a credential.
    """
    return _Redactor(keep_plain_keys).redact_value(value, "")


def redact_strings(value: Any) -> Any:
    """Return a copy of the JSON value `value` without registered secrets or the credentials in URLs.

    Field names are ignored, so this suits documents whose names are data, such as a task's step names.
    """
    match value:
        case str():
            return _Redactor().redact_urls(_mask_registered_secrets(value), "")
        case Mapping():
            return {name: redact_strings(item) for name, item in value.items()}
        case list() | tuple():
            return [redact_strings(item) for item in value]
    return value


def register_secrets(value: Any, *, keep_plain_keys: bool = False) -> dict[str, str]:
    """Mask the secrets in `value` and in the environment wherever this process later redacts text.

    `keep_plain_keys` is as for `redact_secrets`. Returns each secret by a label that identifies where it was
    found.
    """
    redactor = _Redactor(keep_plain_keys, mask_registered=False)
    redactor.redact_value(value, "")
    for name, text in os.environ.items():
        if _SECRET_VARIABLE.search(name) and not _is_plain(text):
            redactor.hide_value(text, f"environment.{name}")
        else:
            redactor.redact_urls(text, f"environment.{name}")
    secrets = {label: secret for label, secret in redactor.secrets.items() if _is_distinctive(secret)}
    _registered_secrets.update(secrets.values())
    return secrets


def was_redacted(value: Any) -> bool:
    """Return whether `value`, a result of `redact_secrets`, lacks a secret or an object of the original."""
    if isinstance(value, Mapping | list):
        return any(map(was_redacted, value.values() if isinstance(value, Mapping) else value))
    return isinstance(value, str) and (HIDDEN in value or re.fullmatch(r"<\w+>", value) is not None)


def is_secret(name: object, value: object, *, keep_plain_keys: bool = False) -> bool:
    """Return whether the field `name` with `value` is a secret. `keep_plain_keys`: see `redact_secrets`."""
    if value is None or isinstance(value, bool):
        return False
    words = _to_snake_case(name)
    if words.endswith("api_key_env") and isinstance(value, str):  # users paste the key instead of its name
        return value not in os.environ and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", value)
    if _COOKIE_NAME.search(words):  # `cookie` is also an item, with a count
        return not re.fullmatch(r"\d{1,6}\b(?!=).*", str(value))
    if _SECRET_NAME.search(words):
        return True
    return _AMBIGUOUS_NAME.search(words) is not None and not (keep_plain_keys and _is_plain(value))


def _to_snake_case(name: object) -> str:
    """Convert `X-Api-Key`, `xApiKey` and `X_API_KEY_2` to `x_api_key`."""
    return "_".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", str(name))).lower()


def _is_plain(value: object) -> bool:
    """Return whether `value` consists of short words and numbers, unlike a generated credential."""
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    text = str(value)
    words = re.split(r"[\s_.,:;/#+-]", text)
    return len(text) <= 64 and not _CREDENTIAL_HINT.search(text) and all(map(_PLAIN_WORD.fullmatch, words))


def _is_distinctive(secret: str) -> bool:
    """Return whether `secret` can be masked everywhere without matching words such as `oak_planks`."""
    if len(secret) < MIN_REGISTERED_LENGTH or HIDDEN in secret:
        return False
    return not (_is_plain(secret) and re.fullmatch(r"[a-z]{1,11}(?:[_ ][a-z]+)*|\d+", secret))


def _mask_registered_secrets(text: str) -> str:
    for secret in sorted(_registered_secrets, key=len, reverse=True):
        text = text.replace(secret, HIDDEN)
    return text


class _Redactor:
    """One traversal of a value. `secrets` collects what it removed, labelled by the path of the field."""

    def __init__(self, keep_plain_keys: bool = False, mask_registered: bool = True) -> None:
        self._keep_plain_keys, self._mask_registered = keep_plain_keys, mask_registered
        self.secrets: dict[str, str] = {}

    def redact_value(self, value: Any, path: str) -> Any:
        match value:
            case None | bool() | int() | float():
                return value
            case str() | PurePath():
                return self._redact_text(str(value), path)
            case {"name": str(name), "value": item} if self._is_secret_field(name, item, path):
                return self.redact_value({**value, "value": None}, path) | {
                    "value": self.hide_value(item, f"{path}.{name}")
                }
            case Mapping():
                return {str(name): self._redact_field(str(name), item, path) for name, item in value.items()}
            case [str(name), str(item)] if self._is_secret_pair(name, item, path):
                return [name, self.hide_value(item, f"{path}.{name}")]
            case list() | tuple():
                return [self.redact_value(item, f"{path}.{index}") for index, item in enumerate(value)]
        return f"<{type(value).__name__}>"

    def hide_value(self, value: Any, path: str) -> str:
        """Collect each form in which a message could repeat `value`, and return `HIDDEN`."""
        match value:
            case Mapping():
                for name, item in value.items():
                    self.hide_value(item, f"{path}.{name}")
            case list() | tuple():
                for index, item in enumerate(value):
                    self.hide_value(item, f"{path}.{index}")
            case str() | int():
                text = str(value).strip()
                # The token of `Bearer TOKEN`, and the values of `name=VALUE; name=VALUE`.
                tokens = re.findall(r"(?:^\w+ |(?:^|; ?)[\w-]+=)([^\s;]+)(?=;|$)", text)
                for index, secret in enumerate([text, *tokens]):
                    self.secrets[f"{path}#{index}"] = secret
                    self.secrets[f"{path}#{index}.json"] = json.dumps(secret)[1:-1]
                    self.secrets[f"{path}#{index}.repr"] = repr(secret)[1:-1]
                    self.secrets[f"{path}#{index}.quoted"] = quote(secret, safe="", errors="replace")
                    self.secrets[f"{path}#{index}.unquoted"] = unquote(secret)
        return HIDDEN

    def redact_urls(self, text: str, path: str) -> str:
        """Replace the login and the secret query parameters of each URL in `text`."""

        def hide_login(login: re.Match[str]) -> str:
            user, _, password = login[0].partition(":")
            return self.hide_value(password or user, f"{path}.login{login.start()}")

        def hide_parameter(field: re.Match[str]) -> str:
            name, value = field["name"], field["value"]
            return f"{name}={self.hide_value(value, f'{path}.{name}') if is_secret(name, value) else value}"

        return _URL_PARAMETER.sub(hide_parameter, _URL_LOGIN.sub(hide_login, text) if "@" in text else text)

    def _is_secret_field(self, name: str, value: Any, parent_path: str) -> bool:
        # A gateway can give its credential header any name, so there the value decides.
        in_headers = _HEADERS_NAME.search(_to_snake_case(parent_path)) is not None
        if in_headers and isinstance(value, str) and name != "name" and not _is_plain(value):
            return True
        return is_secret(name, value, keep_plain_keys=self._keep_plain_keys and not in_headers)

    def _is_secret_pair(self, name: str, value: str, path: str) -> bool:
        """Return whether the list `[name, value]` is a secret header."""
        if _HEADERS_NAME.search(_to_snake_case(path)):
            return ":" not in name and self._is_secret_field(name, value, path)
        return _HEADER_NAME.fullmatch(name) is not None and is_secret(name, value) and not _is_plain(value)

    def _redact_field(self, name: str, value: Any, parent_path: str) -> Any:
        path = f"{parent_path}.{name}"
        if self._is_secret_field(name, value, parent_path):
            return self.hide_value(value, path)
        if isinstance(value, str):
            words = _to_snake_case(name)
            if words.endswith("api_key_env"):
                self.hide_value(os.environ.get(value), path)
            elif _ADDRESS_NAME.search(words) and "://" not in value:  # `user:password@host`
                return self._redact_text(f"://{value}", path).removeprefix("://")
        return self.redact_value(value, path)

    def _redact_text(self, text: str, path: str) -> str:
        if text.lstrip().startswith(("{", "[")):  # `--set` passes mappings and lists as JSON
            with suppress(ValueError, RecursionError):
                parsed = json.loads(text)
                redacted = self.redact_value(parsed, path)
                return text if redacted == parsed else json.dumps(redacted)
        if self._mask_registered:
            text = _mask_registered_secrets(text)
        text = self._redact_inline_fields(self.redact_urls(text, path), path)
        return _BEARER_TOKEN.sub(
            lambda token: token[0] if _is_plain(token[0]) else self.hide_value(token[0], f"{path}.bearer"),
            text,
        )

    def _redact_inline_fields(self, text: str, path: str) -> str:
        """Replace the secret values of `name=value`, `"name": "value"` and `Header: value` in free text."""
        pieces, position = [], 0
        for prefix in _FIELD_PREFIX.finditer(text):
            name, is_prose = prefix["name"], not prefix["quote"] and ":" in prefix["separator"]
            if prefix.start() < position or not is_secret(name, HIDDEN):  # before the value is scanned
                continue
            is_header = is_prose and _HEADER_NAME.fullmatch(name) is not None
            field = (_HEADER_VALUE if is_header else _FIELD_VALUE).match(text, prefix.end())
            if field is None or field.lastgroup is None:
                continue
            value = field[field.lastgroup]
            if is_prose and not is_header and _is_plain(value):  # such as `token: Unknown key`
                continue
            if is_secret(name, value, keep_plain_keys=is_prose or self._keep_plain_keys):
                pieces += [
                    text[position : field.start(field.lastgroup)],
                    self.hide_value(value, f"{path}.{name}"),
                ]
                position = field.end(field.lastgroup)
        return "".join(pieces) + text[position:]
