"""Loads the chat planner's prompt templates, which files in a user's directory can override."""

from pathlib import Path
from string import Template

from rocket_agent.errors import InputError, make_unknown_name_error

BUILT_IN_DIRECTORY = Path(__file__).parents[1] / "prompts"
MAX_BYTES = 100_000
# The placeholders that the built-in files of the "json" format omit.
_OPTIONAL_PLACEHOLDERS = {"plan": ["schema"], "situation": ["resources", "history"], "repair": ["goal"]}


def load_prompts(directory: Path | None, reply_format: str) -> dict[str, Template]:
    """Return the templates of `reply_format` by name. A file in `directory` overrides the one of its name.

    Raises:
        InputError: `directory` has no prompt file, or a file is unreadable, exceeds `MAX_BYTES`, or has an
            unknown name or placeholder.
    """
    prompts = {path.stem: _read_template(path) for path in BUILT_IN_DIRECTORY.glob("*.md")}
    placeholders = {
        name: prompt.get_identifiers() + _OPTIONAL_PLACEHOLDERS.get(name, [])
        for name, prompt in prompts.items()
    }
    prompts |= {path.stem: _read_template(path) for path in BUILT_IN_DIRECTORY.glob(f"{reply_format}/*.md")}
    if directory is None:
        return prompts
    if not (files := sorted(directory.expanduser().glob("[!.]*.[mM][dD]"))):
        raise InputError(
            f"There are no .md prompt files in {directory}. Start from a copy of {BUILT_IN_DIRECTORY}."
        )
    for path in files:
        if (name := path.stem.lower()) not in prompts:
            raise make_unknown_name_error("prompt file", path.name, (f"{name}.md" for name in prompts))
        prompt = _read_template(path)
        known_placeholders = placeholders[name]
        for placeholder in prompt.get_identifiers():
            if placeholder not in known_placeholders:
                raise InputError(
                    f"{path}: {make_unknown_name_error('placeholder', placeholder, known_placeholders)}"
                )
        prompts[name] = prompt
    return prompts


def _read_template(path: Path) -> Template:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is too large for a prompt: the limit is {MAX_BYTES:,} bytes.")
        return Template(path.read_text(encoding="utf-8-sig").strip())
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"Cannot read {path} as UTF-8 text: {error}") from None
