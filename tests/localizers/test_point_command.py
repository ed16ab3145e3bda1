import json

import numpy as np
import pytest
from PIL import Image, ImageOps
from support.chat_server import ChatServer, Reply

from rocket_agent.cli import main


class BrightestPixelLocalizer:
    def locate(self, frame, description):
        assert (frame.dtype, frame.ndim, frame.shape[2]) == (np.uint8, 3, 3)
        y, x = np.unravel_index(frame.sum(axis=2).argmax(), frame.shape[:2])
        return [(x, y)] if frame.any() else []


@pytest.fixture
def run_point_command(capsys):
    def run_point_command(image, text="the light", *flags):
        with pytest.raises(SystemExit) as exit_info:
            main(
                [
                    "point",
                    str(image),
                    text,
                    "--json",
                    "--localizer",
                    f"{__name__}:BrightestPixelLocalizer",
                    *flags,
                ]
            )
        return exit_info.value.code, json.loads(capsys.readouterr().out)

    return run_point_command


def make_dot_image():
    image = Image.new("L", (33, 21))
    image.putpixel((30, 4), 255)
    return image


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA", "I;16"])
def test_every_image_mode_is_converted_to_rgb(run_point_command, tmp_path, mode):
    image_16_bit = Image.fromarray(np.asarray(make_dot_image(), np.uint16) * 257)
    (image_16_bit if mode == "I;16" else make_dot_image().convert(mode)).save(tmp_path / "a.png")
    assert run_point_command(tmp_path / "a.png") == (0, {"points": [[30, 4]]})


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied(run_point_command, tmp_path, suffix, orientation):
    exif, path = Image.Exif(), tmp_path / f"a{suffix}"
    exif[0x0112] = orientation
    make_dot_image().save(path, exif=exif, quality=100)
    with Image.open(path) as image:
        displayed = np.asarray(ImageOps.exif_transpose(image).convert("L"))
    y, x = np.unravel_index(displayed.argmax(), displayed.shape)
    assert run_point_command(path) == (0, {"points": [[x, y]]})


def test_served_model_returns_points_no_points_or_exit_code_3(run_point_command, tmp_path):
    Image.new("RGB", (2000, 1000)).save(tmp_path / "a.png")
    with ChatServer('<point x="25" y="50" alt="a">a</point>', "There are none.", Reply(status=400)) as server:
        flags = ["--localizer", "molmo", "--set", f"localizer.base_url={server.url}"]
        found, absent, failed = (run_point_command(tmp_path / "a.png", "cow", *flags) for _ in range(3))
    assert (found, absent, failed[0]) == ((0, {"points": [[500, 500]]}), (0, {"points": []}), 3)


def test_invalid_input_exits_with_code_2(run_point_command, tmp_path):
    make_dot_image().save(tmp_path / "a.png")
    (tmp_path / "cut.png").write_bytes((tmp_path / "a.png").read_bytes()[:50])
    (tmp_path / "text.png").write_text("not an image")
    Image.new("1", (8000, 8000)).save(tmp_path / "huge.png")
    for arguments, message in [
        (["cut.png"], "corrupt"),
        (["text.png"], "format is unknown"),
        (["absent.png"], "No such file"),
        (["huge.png"], "the limit is"),
        (["a.png", " "], "description is empty"),
        (["a.png", "cow", "--localizer", "oracle"], "ground truth"),
    ]:
        status, report = run_point_command(tmp_path / arguments[0], *arguments[1:])
        assert status == 2
        assert message in report["error"]
