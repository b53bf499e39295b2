"""The JSON form of the protobuf messages, which is also their stored form."""

import json
from collections.abc import Mapping

from google.protobuf import json_format
from google.protobuf.message import Message

from villus.core.units import Box, Geometry, Size
from villus.v1 import tiling_pb2

TILING_FORMAT = 1
RESULT_FORMAT = 1
MODEL_FORMAT = 2


def to_json(message: Message) -> str:
    """Proto3 JSON with snake_case names and default values. Equal messages give equal text."""
    fields = json_format.MessageToDict(
        message, preserving_proto_field_name=True, always_print_fields_with_no_presence=True
    )
    return json.dumps(fields, indent=2, sort_keys=True) + "\n"


def box_message(box: Box) -> tiling_pb2.Box:
    return tiling_pb2.Box(**box._asdict())


def box_of(message: tiling_pb2.Box) -> Box:
    return Box(message.x, message.y, message.width, message.height)


def geometry_message(geometry: Geometry) -> tiling_pb2.TileGeometry:
    width, height = geometry.tile
    return tiling_pb2.TileGeometry(mpp=geometry.mpp, width_px=width, height_px=height)


def geometry_of(message: tiling_pb2.TileGeometry) -> Geometry:
    return Geometry(message.mpp, Size(message.width_px, message.height_px))


def ranked(probabilities: Mapping[str, float]) -> list[tuple[str, float]]:
    """Most probable first. A message's map has no order of its own."""
    return sorted(probabilities.items(), key=lambda item: (-item[1], item[0]))
