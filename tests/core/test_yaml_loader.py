import json

import pytest
from pydantic import BaseModel

from rocket_agent.config.yaml_loader import MAX_BYTES, MAX_DEPTH, read_yaml
from rocket_agent.errors import InputError


@pytest.fixture
def read_content(tmp_path):
    def read_content(content):
        (tmp_path / "file.yaml").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_yaml(tmp_path / "file.yaml")

    return read_content


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_encoding_and_newline_do_not_affect_data(read_content, encoding, newline):
    file = read_content(newline.join(["a: é", "b:", "  - 1", "  - 2", ""]).encode(encoding))
    assert file.data == {"a": "é", "b": [1, 2]}
    assert file.find_line(["b", 1]) == 4


def test_no_break_spaces_are_normalized(read_content):
    assert read_content("a:\n  b: c d".replace(" ", "\N{NO-BREAK SPACE}")).data == {"a": {"b": "c d"}}


def test_json_surrogate_pair_is_decoded(read_content):
    assert read_content(json.dumps(["🐄"])).data == ["🐄"]


def test_octal_time_date_and_boolean_key_stay_strings(read_content):
    data = read_content("on: [010, 5:00, 2024-05-01, 0, 0.5, 1_000, no]").data
    assert data == {"on": ["010", "5:00", "2024-05-01", 0, 0.5, 1000, False]}


def test_anchors_merge_and_can_be_overridden(read_content):
    assert read_content("a: &a {x: 1, y: 2}\nb: {<<: *a, y: 3}").data["b"] == {"x": 1, "y": 3}


def test_validation_errors_include_line_numbers(read_content):
    class Step(BaseModel, extra="forbid"):
        count: int

    class Plan(BaseModel):
        steps: list[Step]

    with pytest.raises(InputError) as error_info:
        read_content("# plan\nsteps:\n  - count: 1\n    cuont: 2\n  - count: many\n  - {}\n").validate_model(
            Plan
        )
    unknown, invalid, missing = str(error_info.value).splitlines()
    assert unknown.endswith("file.yaml:4: steps.0.cuont: unknown key")
    assert "file.yaml:5: steps.1.count: Input should be a valid integer" in invalid
    assert missing.endswith("file.yaml:6: steps.2.count: Field required")


def build_alias_chain(length, width):
    return "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * width}]\n" for n in range(length))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        pytest.param("a: 1\nb: 2\na: 3", ":3: duplicate key 'a', first on line 1", id="duplicate"),
        pytest.param("a: 1\n\tb: 2", ":2: .*cannot start any token", id="tab"),
        pytest.param("a: 1\n---\nb: 2", "single document", id="two documents"),
        pytest.param("a: 1\nb: !!bool maybe", ":2: not a valid bool", id="tag"),
        pytest.param("a: {{name}}", "a key must be a plain value", id="template"),
        pytest.param("a: !!python/name:os.getcwd", "could not determine a constructor", id="python"),
        pytest.param("a: é".encode("latin-1") + b"\n", "not UTF-8", id="latin-1"),
        pytest.param("a: &a [*a]", "contains itself", id="cycle"),
        pytest.param("#" * (MAX_BYTES + 1), "larger than the limit of 256 KB", id="large"),
        pytest.param("[" * 5000, "nested deeper than the limit of 32", id="deep"),
        pytest.param(build_alias_chain(40, 1), "nested deeper", id="deep by aliases"),
        pytest.param(build_alias_chain(12, 9), "expands past the limit of 100,000", id="wide by aliases"),
        pytest.param("a: " + "x" * 10_001, "limit of 10,000 characters", id="long"),
        pytest.param(
            f"[&a {'x' * 9000}{', *a' * 200}]", "limit of 1,000,000 characters", id="long by aliases"
        ),
    ],
)
def test_invalid_file_error_names_cause(read_content, content, message):
    with pytest.raises(InputError, match=message):
        read_content(content)


def test_depth_limit_boundary(read_content):
    assert read_content("[" * MAX_DEPTH + "1" + "]" * MAX_DEPTH).data
    with pytest.raises(InputError, match="nested deeper"):
        read_content("[" * (MAX_DEPTH + 1) + "]" * (MAX_DEPTH + 1))


def test_missing_file_error_names_path(tmp_path):
    with pytest.raises(InputError, match=r"absent\.yaml: No such file"):
        read_yaml(tmp_path / "absent.yaml")
