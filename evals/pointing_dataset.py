"""Scores a localizer on images with labelled boxes in COCO format."""

import re
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import Annotated, NamedTuple

import cv2
from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from rocket_agent.errors import InputError
from rocket_agent.game import Frame, Point
from rocket_agent.parts import Localizer
from rocket_agent.parts.validation import validate_points
from rocket_agent.runs.files import format_validation_error, translate_write_errors, write_atomically
from rocket_agent.runs.images import read_image

MAX_DATASET_BYTES = 2**28
MIN_BOX_AREA = 400  # pixels; a category with only smaller boxes in an image is not queried there
POINT_TOLERANCE = 4  # pixels by which a point may miss a box
ABSENT = "no point when it is absent"
_BOX_COLOR, _POINT_COLOR = (0, 255, 0), (255, 0, 255)

Box = Annotated[list[FiniteFloat], Field(min_length=4, max_length=4)]  # left, top, width and height


class _Category(BaseModel):
    id: int | str
    name: str = Field(min_length=1)


class _Image(BaseModel):
    id: int | str
    file_name: str


class _Annotation(BaseModel):
    image_id: int | str
    category_id: int | str
    bbox: Box


class _CocoFile(BaseModel):
    categories: list[_Category]
    images: list[_Image]
    annotations: list[_Annotation] = Field(min_length=1)


class LabelledImage(NamedTuple):
    path: Path
    boxes: dict[str, list[Box]]  # by category name


class QueryResult(NamedTuple):
    image: Path
    category: str
    boxes: list[Box]  # empty if the category is absent
    point: Point | None  # the localizer's first

    @property
    def is_correct(self) -> bool:
        if not (self.boxes and self.point):
            return not (self.boxes or self.point)
        x, y = self.point
        return any(
            max(left - x, x - left - width, top - y, y - top - height) <= POINT_TOLERANCE
            for left, top, width, height in self.boxes
        )


def load_dataset(path: Path) -> list[LabelledImage]:
    """Return the images of the COCO file at `path`, whose file names are relative to its directory.

    Raises:
        InputError: The file is unreadable, malformed or over `MAX_DATASET_BYTES`, or an image is missing.
    """
    try:
        if path.stat().st_size > MAX_DATASET_BYTES:
            raise InputError(f"{path} is larger than {MAX_DATASET_BYTES >> 20} MiB.")
        coco = _CocoFile.model_validate_json(path.read_bytes().removeprefix(b"\xef\xbb\xbf"))
    except OSError as error:
        raise InputError(f"Cannot read the dataset {path}: {error.strerror}.") from None
    except ValidationError as error:
        raise InputError(f"{path} is not a COCO dataset: {format_validation_error(error)}.") from None
    names = {
        category.id: " ".join(re.split(r"[\s_-]+", category.name.strip())) for category in coco.categories
    }
    images = {
        image.id: LabelledImage(path.parent / image.file_name.replace("\\", "/"), {}) for image in coco.images
    }
    for annotation in coco.annotations:
        if annotation.image_id not in images or annotation.category_id not in names:
            raise InputError(
                f"{path} has an annotation with an unknown image_id or category_id: {annotation}."
            )
        images[annotation.image_id].boxes.setdefault(names[annotation.category_id], []).append(
            annotation.bbox
        )
    if missing := [image.path for image in images.values() if not image.path.is_file()]:
        raise InputError(f"{len(missing)} images of {path} are missing, such as {missing[0]}.")
    return list(images.values())


def list_categories(images: list[LabelledImage]) -> list[str]:
    """Return the sorted names of the categories that have a box in `images`."""
    return sorted({category for image in images for category in image.boxes})


def query_images(
    localizer: Localizer, images: list[LabelledImage], skipped_categories: list[str], mistakes_directory: Path
) -> Iterator[list[QueryResult]]:
    """Yield the results of `localizer` for each of `images`, and draw wrong ones in `mistakes_directory`.

    An image is queried for each category with a box of `MIN_BOX_AREA`, and for one category without a box.
    `skipped_categories` are not queried.
    """
    categories = list_categories(images)
    with translate_write_errors(mistakes_directory):
        mistakes_directory.mkdir(parents=True, exist_ok=True)
    for index, (path, boxes) in enumerate(images):
        visible = [name for name in boxes if any(box[2] * box[3] >= MIN_BOX_AREA for box in boxes[name])]
        absent = [name for name in categories if name not in boxes]
        frame, results = read_image(path), []
        for category in visible + Random(index).sample(absent, min(len(absent), 1)):
            if category not in skipped_categories:
                points = validate_points(localizer.locate(frame, category), frame)
                results.append(
                    result := QueryResult(path, category, boxes.get(category, []), next(iter(points), None))
                )
                if not result.is_correct:
                    _draw_incorrect_result(frame, result, mistakes_directory, index)
        yield results


def _draw_incorrect_result(frame: Frame, result: QueryResult, directory: Path, image_index: int) -> None:
    image = frame[..., ::-1].copy()
    for left, top, width, height in result.boxes:
        corners = [min(max(round(value), -1), 2**15) for value in (left, top, left + width, top + height)]
        cv2.rectangle(image, corners[:2], corners[2:], _BOX_COLOR, 1)
    if result.point:
        cv2.drawMarker(image, result.point, _POINT_COLOR, cv2.MARKER_TILTED_CROSS, 16, 2)
    kind = "false-positive" if not result.boxes else "wrong-point" if result.point else "not-found"
    stem = re.sub(r"[^\w-]+", "_", f"{kind}-{result.category[:60]}-{image_index}-{result.image.stem[:60]}")
    write_atomically(directory / f"{stem}.jpg", cv2.imencode(".jpg", image)[1].tobytes())
