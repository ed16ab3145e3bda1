import pytest

from rocket_agent.cli import main


@pytest.mark.parametrize("command", [["check", "task.yaml", "--draw"], ["doctor", "--live", "--out"]])
def test_existing_output_file_is_not_overwritten(command, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "task.yaml").write_text("goal: stick")
    (tmp_path / "notes.md").write_text("My notes")
    with pytest.raises(SystemExit) as exit_info:
        main([*command, "notes.md"])
    assert (exit_info.value.code, (tmp_path / "notes.md").read_text()) == (2, "My notes")
    assert "--overwrite" in capsys.readouterr().err
