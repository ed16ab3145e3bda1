"""`rocket-agent setup`, with a one-file wheel as the simulator and a local zip as the Hub download."""

import subprocess
from zipfile import ZipFile

import huggingface_hub
import pytest

from rocket_agent.cli import main
from rocket_agent.worlds.minecraft.simulators import ENGINE_JAR, MINESTUDIO, MineStudio


def run_setup(*arguments) -> int:
    with pytest.raises(SystemExit) as exit_info:
        main(["setup", *map(str, arguments)])
    return exit_info.value.code


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.delenv("MINESTUDIO_DIR", raising=False)


def test_setup_skips_completed_steps_and_retries_failed_steps(tmp_path, monkeypatch, capsys):
    with ZipFile(wheel := tmp_path / "tiny-1-py3-none-any.whl", "w") as archive:
        archive.writestr("tiny.py", "")
        archive.writestr("tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n")
        archive.writestr("tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr("tiny-1.dist-info/RECORD", "")
    monkeypatch.setattr(MineStudio, "packages", ("pip",))  # already there, so nothing is fetched
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda *_, **__: tmp_path / "engine.zip")

    assert run_setup("MineStudio", "--client-only", "--source", wheel) == 0
    subprocess.run([MINESTUDIO.python, "-c", "import tiny"], check=True)
    wheel.unlink()

    assert run_setup("minestudio") == 3
    assert "Could not download the engine" in capsys.readouterr().err
    assert MINESTUDIO.has_client and not MINESTUDIO.has_engine

    with ZipFile(tmp_path / "engine.zip", "w") as archive:
        archive.writestr(f"engine/{ENGINE_JAR}", "")
    assert run_setup("minestudio") == 0
    assert MINESTUDIO.has_engine
    (tmp_path / "engine.zip").unlink()
    assert run_setup("minestudio") == 0

    monkeypatch.setattr(MineStudio, "source", "minestudio==99")
    assert not MINESTUDIO.has_client


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["minestudo"], "Did you mean 'minestudio'"),
        (["minestudio", "--python", "no-such-python"], "need Python 3.10, 3.11 or 3.12"),
        (["minerl"], "needs Java 8"),
    ],
)
def test_bad_input_installs_nothing(arguments, message, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    assert run_setup(*arguments) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.glob("**/venv"))
