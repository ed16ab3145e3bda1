"""A tag that YAML would lose as a comment is refused at its line, and ordinary comments are accepted."""

import pytest

from rocket_agent.config.yaml_loader import read_yaml
from rocket_agent.errors import InputError


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("has:\n  stick: 1\n  #logs: 3\nmax_ticks: 5", 3),
        ("has:\n  # a note\n\n  #minecraft:Logs: ${count}\n  stick: 1", 4),
        ("name: a\nhas: {stick: 1, #logs: 3}\nmax_ticks: 5", 2),
        ("has: {#logs: 3}", 1),
        ("has: {stick: 1,\n  #logs: 3\n  }", 2),
        ("a: {obtain: #logs, count: 3}\nb: {obtain: stick}", 1),
        ("a:\n  hold: #axes\n  target: log", 2),
        ("a:\n  hold:\n    #axes\n  target: log", 3),
        ("with:\n  item: #logs  # any wood", 2),
        ("block:\n  - stone\n  - #logs\n  - dirt", 3),
        ("block: [stone, #logs]", 1),
        ("block: [\n  stone,\n  #logs,\n  dirt]", 3),
        ("goal: 3 #logs", 1),
        ("name: a\ngoal: stick and 3 #logs", 2),
        ("goal: collect #logs", 1),
    ],
)
def test_unquoted_tag_is_rejected_with_line_number(tmp_path, text, line, newline, encoding):
    (path := tmp_path / "task.yaml").write_text(text, encoding=encoding, newline=newline)
    with pytest.raises(InputError, match=rf"task\.yaml:{line}: YAML reads #[\w:]+ as a comment"):
        read_yaml(path)


@pytest.mark.parametrize(
    "text",
    [
        "#logs\ngoal: stick",
        "#logs come first: 3 of them\ngoal: stick",
        "goal: stick\n#max_ticks: 5\n# logs: 3",
        "has:\n  stick: 1\n  #coal: 3",
        "steps:\n  #logs: {obtain: oak_log}\n  a: {obtain: stick}",
        "steps: #logs\n  a: {obtain: stick}",
        "block: #logs\n- oak_log",
        "count: 3 #logs",
        "goal: 3 sticks #planks are at hand",
        "block: [stone, #logs are too easy\n  dirt]",
        'has: {"#logs": 3}\nhold: "#axes"',
        "description: |\n  #logs: 3\ngoal: stick",
    ],
)
def test_ordinary_comment_is_accepted(tmp_path, text):
    (path := tmp_path / "task.yaml").write_text(text)
    assert read_yaml(path).data
