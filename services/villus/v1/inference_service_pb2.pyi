from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class TileImage(_message.Message):
    __slots__ = ("width_px", "height_px", "mpp", "rgb")
    WIDTH_PX_FIELD_NUMBER: _ClassVar[int]
    HEIGHT_PX_FIELD_NUMBER: _ClassVar[int]
    MPP_FIELD_NUMBER: _ClassVar[int]
    RGB_FIELD_NUMBER: _ClassVar[int]
    width_px: int
    height_px: int
    mpp: float
    rgb: bytes
    def __init__(self, width_px: _Optional[int] = ..., height_px: _Optional[int] = ..., mpp: _Optional[float] = ..., rgb: _Optional[bytes] = ...) -> None: ...

class ClassifyTilesRequest(_message.Message):
    __slots__ = ("model", "tiles")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    TILES_FIELD_NUMBER: _ClassVar[int]
    model: str
    tiles: _containers.RepeatedCompositeFieldContainer[TileImage]
    def __init__(self, model: _Optional[str] = ..., tiles: _Optional[_Iterable[_Union[TileImage, _Mapping]]] = ...) -> None: ...

class TileProbabilities(_message.Message):
    __slots__ = ("probabilities",)
    class ProbabilitiesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    PROBABILITIES_FIELD_NUMBER: _ClassVar[int]
    probabilities: _containers.ScalarMap[str, float]
    def __init__(self, probabilities: _Optional[_Mapping[str, float]] = ...) -> None: ...

class ClassifyTilesResponse(_message.Message):
    __slots__ = ("model_digest", "tiles")
    MODEL_DIGEST_FIELD_NUMBER: _ClassVar[int]
    TILES_FIELD_NUMBER: _ClassVar[int]
    model_digest: str
    tiles: _containers.RepeatedCompositeFieldContainer[TileProbabilities]
    def __init__(self, model_digest: _Optional[str] = ..., tiles: _Optional[_Iterable[_Union[TileProbabilities, _Mapping]]] = ...) -> None: ...
