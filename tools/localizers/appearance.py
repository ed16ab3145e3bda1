"""Rewrites the game's names as the words that a vision-language model knows."""

import re

_PHRASES = {
    r"(?:\w+ (?:oak )?log or ){2,}\w+ (?:oak )?log": "tree trunk",  # the species is then irrelevant
    r"\b(oak|birch|spruce|jungle|acacia) log\b": r"\1 tree trunk",
    r"^(the )?log$": r"\1tree trunk",
    r"^stone$": "gray stone block",
    r"^dropped item$": "small item floating above the ground",
    r"^coal ore$": "coal ore (stone with black spots)",
    r"^iron ore$": "iron ore (stone with beige spots)",
    r"^gold ore$": "gold ore (stone with yellow spots)",
    r"^redstone ore$": "redstone ore (stone with red spots)",
    r"^lapis ore$": "lapis ore (stone with dark blue spots)",
    r"^diamond ore$": "diamond ore (stone with light blue spots)",
    r"^emerald ore$": "emerald ore (stone with green spots)",
}


def describe_appearance(target: str) -> str:
    """Return `target` with ids such as `oak_log` replaced by phrases such as "oak tree trunk"."""
    text = target.replace("minecraft:", "").replace("_", " ")
    for pattern, phrase in _PHRASES.items():
        text = re.sub(pattern, phrase, text, flags=re.IGNORECASE)
    return text
