from villus.v1 import tiling_pb2 as _tiling_pb2
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class InspectSlideRequest(_message.Message):
    __slots__ = ("case_id", "slide_index", "geometry")
    CASE_ID_FIELD_NUMBER: _ClassVar[int]
    SLIDE_INDEX_FIELD_NUMBER: _ClassVar[int]
    GEOMETRY_FIELD_NUMBER: _ClassVar[int]
    case_id: str
    slide_index: int
    geometry: _tiling_pb2.TileGeometry
    def __init__(self, case_id: _Optional[str] = ..., slide_index: _Optional[int] = ..., geometry: _Optional[_Union[_tiling_pb2.TileGeometry, _Mapping]] = ...) -> None: ...

class InspectSlideResponse(_message.Message):
    __slots__ = ("tiling", "picture")
    TILING_FIELD_NUMBER: _ClassVar[int]
    PICTURE_FIELD_NUMBER: _ClassVar[int]
    tiling: _tiling_pb2.Tiling
    picture: bytes
    def __init__(self, tiling: _Optional[_Union[_tiling_pb2.Tiling, _Mapping]] = ..., picture: _Optional[bytes] = ...) -> None: ...
