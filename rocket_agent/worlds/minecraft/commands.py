"""Slash commands as chat messages, and the status effects that they give."""

import re

MAX_COMMAND_LENGTH = 256  # characters in a chat message
# A chat line covers part of the frame for 200 ticks. The first rule also suppresses its own reply.
CHAT_RULE_COMMANDS = tuple(
    f"/gamerule {rule} false" for rule in ("sendCommandFeedback", "announceAdvancements", "showDeathMessages")
)
# No game rule suppresses errors such as "No entity was found", but a forked command discards them.
SILENT_PREFIX = "/execute as @s run "
PLAYER_SELECTOR = r"@[spar]"

_PLAYER_CONTEXT = re.compile(rf"^(?:execute (?:(?:as|at) {PLAYER_SELECTOR} )*run )*")
_EFFECT = re.compile(rf"effect give {PLAYER_SELECTOR} (?:minecraft:)?(\w+)(?: (\d+)(.*))?")
_EFFECT_CLEAR = re.compile(rf"effect clear(?: {PLAYER_SELECTOR}(?: (?:minecraft:)?(\w+))?)?")
_INSTANT_EFFECTS = ("instant_health", "instant_damage")
_DEFAULT_EFFECT_SECONDS = 30


def normalize_command(command: str) -> str:
    """Return `command` without its slash, extra spaces, or `execute` clauses that only select the player."""
    return _PLAYER_CONTEXT.sub("", " ".join(command.split()).removeprefix("/"))


def check_command(command: str) -> str | None:
    """Return an error message if `command` does not fit in one chat message."""
    chat = "/" + command.strip().removeprefix("/")
    if len(chat) > MAX_COMMAND_LENGTH or not chat.isprintable():
        return f"A command must be one line of at most {MAX_COMMAND_LENGTH} characters: {chat[:60]!r}."
    return None


def format_chat_message(command: str) -> str:
    """Return the chat message that runs `command`, with `SILENT_PREFIX` if that fits."""
    text = command.strip().removeprefix("/")
    return (SILENT_PREFIX if len(SILENT_PREFIX + text) <= MAX_COMMAND_LENGTH else "/") + text


class EffectLog:
    """The player's status effects that came from commands. A death removes them. Times are in seconds."""

    def __init__(self) -> None:
        self._effects: dict[str, tuple[float, str]] = {}  # by name: the end time, and the last arguments

    def record_command(self, command: str, time: float) -> None:
        """Record the effects that `command` gives or clears at the game time `time`."""
        text = normalize_command(command)
        if (match := _EFFECT.fullmatch(text)) and match[1] not in _INSTANT_EFFECTS:
            self._effects[match[1]] = time + int(match[2] or _DEFAULT_EFFECT_SECONDS), match[3] or ""
        elif match := _EFFECT_CLEAR.fullmatch(text):
            for name in [match[1]] if match[1] else list(self._effects):
                self._effects.pop(name, None)

    def build_restore_commands(self, time: float) -> list[str]:
        """Return the commands that give each effect for the duration that remains at the game time `time`."""
        return [
            f"/effect give @s minecraft:{name} {int(end_time - time)}{arguments}"
            for name, (end_time, arguments) in self._effects.items()
            if end_time - time >= 1
        ]
