from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ScaleSource(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    SCALE_SOURCE_UNSPECIFIED: _ClassVar[ScaleSource]
    SCALE_SOURCE_USER: _ClassVar[ScaleSource]
    SCALE_SOURCE_SCANNER: _ClassVar[ScaleSource]
    SCALE_SOURCE_OME: _ClassVar[ScaleSource]
    SCALE_SOURCE_RESOLUTION_TAG: _ClassVar[ScaleSource]

class TileFate(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    TILE_FATE_UNSPECIFIED: _ClassVar[TileFate]
    TILE_FATE_KEPT: _ClassVar[TileFate]
    TILE_FATE_SPARSE: _ClassVar[TileFate]
    TILE_FATE_SPOILED: _ClassVar[TileFate]
SCALE_SOURCE_UNSPECIFIED: ScaleSource
SCALE_SOURCE_USER: ScaleSource
SCALE_SOURCE_SCANNER: ScaleSource
SCALE_SOURCE_OME: ScaleSource
SCALE_SOURCE_RESOLUTION_TAG: ScaleSource
TILE_FATE_UNSPECIFIED: TileFate
TILE_FATE_KEPT: TileFate
TILE_FATE_SPARSE: TileFate
TILE_FATE_SPOILED: TileFate

class Box(_message.Message):
    __slots__ = ("x", "y", "width", "height")
    X_FIELD_NUMBER: _ClassVar[int]
    Y_FIELD_NUMBER: _ClassVar[int]
    WIDTH_FIELD_NUMBER: _ClassVar[int]
    HEIGHT_FIELD_NUMBER: _ClassVar[int]
    x: int
    y: int
    width: int
    height: int
    def __init__(self, x: _Optional[int] = ..., y: _Optional[int] = ..., width: _Optional[int] = ..., height: _Optional[int] = ...) -> None: ...

class TileGeometry(_message.Message):
    __slots__ = ("mpp", "width_px", "height_px")
    MPP_FIELD_NUMBER: _ClassVar[int]
    WIDTH_PX_FIELD_NUMBER: _ClassVar[int]
    HEIGHT_PX_FIELD_NUMBER: _ClassVar[int]
    mpp: float
    width_px: int
    height_px: int
    def __init__(self, mpp: _Optional[float] = ..., width_px: _Optional[int] = ..., height_px: _Optional[int] = ...) -> None: ...

class PlannedTile(_message.Message):
    __slots__ = ("box", "fate", "tissue_share")
    BOX_FIELD_NUMBER: _ClassVar[int]
    FATE_FIELD_NUMBER: _ClassVar[int]
    TISSUE_SHARE_FIELD_NUMBER: _ClassVar[int]
    box: Box
    fate: TileFate
    tissue_share: float
    def __init__(self, box: _Optional[_Union[Box, _Mapping]] = ..., fate: _Optional[_Union[TileFate, str]] = ..., tissue_share: _Optional[float] = ...) -> None: ...

class Quality(_message.Message):
    __slots__ = ("pen_share", "dust_share", "fold_share", "blur_share", "unreadable_share", "corrupt_tile_count", "analysed_mm2", "lost_mm2")
    PEN_SHARE_FIELD_NUMBER: _ClassVar[int]
    DUST_SHARE_FIELD_NUMBER: _ClassVar[int]
    FOLD_SHARE_FIELD_NUMBER: _ClassVar[int]
    BLUR_SHARE_FIELD_NUMBER: _ClassVar[int]
    UNREADABLE_SHARE_FIELD_NUMBER: _ClassVar[int]
    CORRUPT_TILE_COUNT_FIELD_NUMBER: _ClassVar[int]
    ANALYSED_MM2_FIELD_NUMBER: _ClassVar[int]
    LOST_MM2_FIELD_NUMBER: _ClassVar[int]
    pen_share: float
    dust_share: float
    fold_share: float
    blur_share: float
    unreadable_share: float
    corrupt_tile_count: int
    analysed_mm2: float
    lost_mm2: float
    def __init__(self, pen_share: _Optional[float] = ..., dust_share: _Optional[float] = ..., fold_share: _Optional[float] = ..., blur_share: _Optional[float] = ..., unreadable_share: _Optional[float] = ..., corrupt_tile_count: _Optional[int] = ..., analysed_mm2: _Optional[float] = ..., lost_mm2: _Optional[float] = ...) -> None: ...

class Stain(_message.Message):
    __slots__ = ("haematoxylin", "eosin")
    HAEMATOXYLIN_FIELD_NUMBER: _ClassVar[int]
    EOSIN_FIELD_NUMBER: _ClassVar[int]
    haematoxylin: _containers.RepeatedScalarFieldContainer[float]
    eosin: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, haematoxylin: _Optional[_Iterable[float]] = ..., eosin: _Optional[_Iterable[float]] = ...) -> None: ...

class Tiling(_message.Message):
    __slots__ = ("format_version", "sha256", "file_format", "width_px", "height_px", "mpp", "mpp_y", "scale_source", "overridden_mpp", "synthetic", "geometry", "tissue_mm2", "tile_count", "quality", "tiles", "glass_rgb", "view", "stain", "other_colours")
    FORMAT_VERSION_FIELD_NUMBER: _ClassVar[int]
    SHA256_FIELD_NUMBER: _ClassVar[int]
    FILE_FORMAT_FIELD_NUMBER: _ClassVar[int]
    WIDTH_PX_FIELD_NUMBER: _ClassVar[int]
    HEIGHT_PX_FIELD_NUMBER: _ClassVar[int]
    MPP_FIELD_NUMBER: _ClassVar[int]
    MPP_Y_FIELD_NUMBER: _ClassVar[int]
    SCALE_SOURCE_FIELD_NUMBER: _ClassVar[int]
    OVERRIDDEN_MPP_FIELD_NUMBER: _ClassVar[int]
    SYNTHETIC_FIELD_NUMBER: _ClassVar[int]
    GEOMETRY_FIELD_NUMBER: _ClassVar[int]
    TISSUE_MM2_FIELD_NUMBER: _ClassVar[int]
    TILE_COUNT_FIELD_NUMBER: _ClassVar[int]
    QUALITY_FIELD_NUMBER: _ClassVar[int]
    TILES_FIELD_NUMBER: _ClassVar[int]
    GLASS_RGB_FIELD_NUMBER: _ClassVar[int]
    VIEW_FIELD_NUMBER: _ClassVar[int]
    STAIN_FIELD_NUMBER: _ClassVar[int]
    OTHER_COLOURS_FIELD_NUMBER: _ClassVar[int]
    format_version: int
    sha256: str
    file_format: str
    width_px: int
    height_px: int
    mpp: float
    mpp_y: float
    scale_source: ScaleSource
    overridden_mpp: float
    synthetic: bool
    geometry: TileGeometry
    tissue_mm2: float
    tile_count: int
    quality: Quality
    tiles: _containers.RepeatedCompositeFieldContainer[PlannedTile]
    glass_rgb: _containers.RepeatedScalarFieldContainer[int]
    view: Box
    stain: Stain
    other_colours: bool
    def __init__(self, format_version: _Optional[int] = ..., sha256: _Optional[str] = ..., file_format: _Optional[str] = ..., width_px: _Optional[int] = ..., height_px: _Optional[int] = ..., mpp: _Optional[float] = ..., mpp_y: _Optional[float] = ..., scale_source: _Optional[_Union[ScaleSource, str]] = ..., overridden_mpp: _Optional[float] = ..., synthetic: _Optional[bool] = ..., geometry: _Optional[_Union[TileGeometry, _Mapping]] = ..., tissue_mm2: _Optional[float] = ..., tile_count: _Optional[int] = ..., quality: _Optional[_Union[Quality, _Mapping]] = ..., tiles: _Optional[_Iterable[_Union[PlannedTile, _Mapping]]] = ..., glass_rgb: _Optional[_Iterable[int]] = ..., view: _Optional[_Union[Box, _Mapping]] = ..., stain: _Optional[_Union[Stain, _Mapping]] = ..., other_colours: _Optional[bool] = ...) -> None: ...
