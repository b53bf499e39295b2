"""Tells which JPEG streams simplejpeg may be given. A lossless one crashes the process."""

_FRAME_MARKERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
# Baseline, extended and progressive, each with 8 bits.
_ORDINARY_FRAMES = {(0xC0, 8), (0xC1, 8), (0xC2, 8)}
# A decoder reads no length after these, and would find another frame than we do.
_BARE_MARKERS = {0x00, 0x01, *range(0xD0, 0xDA)}


def is_ordinary(stream: bytes | memoryview) -> bool:
    return _frame(stream) in _ORDINARY_FRAMES


def is_unusual(stream: bytes | memoryview) -> bool:
    """Lossless, arithmetic or deep. A damaged stream is neither this nor ordinary."""
    return _frame(stream) not in (None, *_ORDINARY_FRAMES)


def _frame(stream: bytes | memoryview) -> tuple[int, int] | None:
    """The first frame's marker and bits per sample."""
    data, place = memoryview(stream), 2
    while place + 4 < len(data) and data[place] == 0xFF:
        marker = data[place + 1]
        if marker in _FRAME_MARKERS:
            return marker, data[place + 4]
        if marker in _BARE_MARKERS:
            break
        place += 1 if marker == 0xFF else 2 + int.from_bytes(data[place + 2 : place + 4])
    return None
