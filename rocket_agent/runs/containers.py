"""Detects a truncated video file. FFmpeg often treats one as a shorter video, with no error."""

import os
from pathlib import Path
from typing import BinaryIO

_EBML_SIGNATURE = b"\x1a\x45\xdf\xa3"
_MP4_FIRST_BOXES = (b"ftyp", b"moov", b"mdat", b"wide", b"free")
_UNKNOWN_RIFF_SIZE = 0xFFFFFFFF


def count_missing_bytes(path: Path) -> int:
    """Return by how many bytes an MP4, MOV, Matroska, WebM or AVI file is shorter than it declares.

    The result is 0 for other formats, and for a live stream, which declares no size.
    """
    with path.open("rb") as file:
        header = file.read(8)
        file_size = file.seek(0, os.SEEK_END)
        if header.startswith(_EBML_SIGNATURE):
            declared_size = _read_matroska_size(file)
        elif header.startswith(b"RIFF"):
            chunk_size = int.from_bytes(header[4:], "little")
            declared_size = 0 if chunk_size == _UNKNOWN_RIFF_SIZE else 8 + chunk_size
        else:
            declared_size = _read_mp4_size(file, file_size) if header[4:] in _MP4_FIRST_BOXES else 0
    return max(0, declared_size - file_size)


def _read_matroska_size(file: BinaryIO) -> int:
    """Return the end offset of the Segment element, which follows the EBML header, or 0 if it is unknown."""
    offset = 0
    for _ in range(2):
        file.seek(offset + 4)  # both elements have 4-byte ids
        field = file.read(8).ljust(8, b"\xff")
        width = min(8, 9 - field[0].bit_length())  # leading zero bits give the size field's width
        value_mask = (1 << 7 * width) - 1
        size = int.from_bytes(field[:width]) & value_mask
        if size == value_mask:
            return 0
        offset += 4 + width + size
    return offset


def _read_mp4_size(file: BinaryIO, file_size: int) -> int:
    """Return the end offset of the last top-level box with media. Cameras append non-box data."""
    offset = media_end = 0
    while offset + 8 <= file_size:
        file.seek(offset)
        header = file.read(16)
        size = int.from_bytes(header[:4])
        if size == 1:  # a 64-bit size follows the type
            size = int.from_bytes(header[8:])
        if size < 8:  # 0 means that the box extends to the end of the file
            break
        offset += size
        if header[4:8] in (b"mdat", b"moof"):
            media_end = offset
    return media_end
