import datetime

from google.protobuf import timestamp_pb2 as _timestamp_pb2
from villus.v1 import result_pb2 as _result_pb2
from villus.v1 import tiling_pb2 as _tiling_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class EventKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    EVENT_KIND_UNSPECIFIED: _ClassVar[EventKind]
    EVENT_KIND_DISPATCH: _ClassVar[EventKind]
    EVENT_KIND_SLIDE_ENDED: _ClassVar[EventKind]
    EVENT_KIND_CANCEL: _ClassVar[EventKind]
    EVENT_KIND_REPLAY: _ClassVar[EventKind]
EVENT_KIND_UNSPECIFIED: EventKind
EVENT_KIND_DISPATCH: EventKind
EVENT_KIND_SLIDE_ENDED: EventKind
EVENT_KIND_CANCEL: EventKind
EVENT_KIND_REPLAY: EventKind

class Job(_message.Message):
    __slots__ = ("tenant", "case_id", "operation_id", "slide_index", "event", "not_before", "failed_topic")
    TENANT_FIELD_NUMBER: _ClassVar[int]
    CASE_ID_FIELD_NUMBER: _ClassVar[int]
    OPERATION_ID_FIELD_NUMBER: _ClassVar[int]
    SLIDE_INDEX_FIELD_NUMBER: _ClassVar[int]
    EVENT_FIELD_NUMBER: _ClassVar[int]
    NOT_BEFORE_FIELD_NUMBER: _ClassVar[int]
    FAILED_TOPIC_FIELD_NUMBER: _ClassVar[int]
    tenant: str
    case_id: str
    operation_id: str
    slide_index: int
    event: EventKind
    not_before: _timestamp_pb2.Timestamp
    failed_topic: str
    def __init__(self, tenant: _Optional[str] = ..., case_id: _Optional[str] = ..., operation_id: _Optional[str] = ..., slide_index: _Optional[int] = ..., event: _Optional[_Union[EventKind, str]] = ..., not_before: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., failed_topic: _Optional[str] = ...) -> None: ...

class OperationRecord(_message.Message):
    __slots__ = ("case_id", "model", "model_digest", "geometry", "slide_count", "create_time")
    CASE_ID_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    MODEL_DIGEST_FIELD_NUMBER: _ClassVar[int]
    GEOMETRY_FIELD_NUMBER: _ClassVar[int]
    SLIDE_COUNT_FIELD_NUMBER: _ClassVar[int]
    CREATE_TIME_FIELD_NUMBER: _ClassVar[int]
    case_id: str
    model: str
    model_digest: str
    geometry: _tiling_pb2.TileGeometry
    slide_count: int
    create_time: _timestamp_pb2.Timestamp
    def __init__(self, case_id: _Optional[str] = ..., model: _Optional[str] = ..., model_digest: _Optional[str] = ..., geometry: _Optional[_Union[_tiling_pb2.TileGeometry, _Mapping]] = ..., slide_count: _Optional[int] = ..., create_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class TiledRecord(_message.Message):
    __slots__ = ("tiling", "mask", "overview", "picture", "content_hash", "patient_hash")
    TILING_FIELD_NUMBER: _ClassVar[int]
    MASK_FIELD_NUMBER: _ClassVar[int]
    OVERVIEW_FIELD_NUMBER: _ClassVar[int]
    PICTURE_FIELD_NUMBER: _ClassVar[int]
    CONTENT_HASH_FIELD_NUMBER: _ClassVar[int]
    PATIENT_HASH_FIELD_NUMBER: _ClassVar[int]
    tiling: _tiling_pb2.Tiling
    mask: bytes
    overview: bytes
    picture: bytes
    content_hash: str
    patient_hash: str
    def __init__(self, tiling: _Optional[_Union[_tiling_pb2.Tiling, _Mapping]] = ..., mask: _Optional[bytes] = ..., overview: _Optional[bytes] = ..., picture: _Optional[bytes] = ..., content_hash: _Optional[str] = ..., patient_hash: _Optional[str] = ...) -> None: ...

class SlideRecord(_message.Message):
    __slots__ = ("result", "portraits", "device", "dead_letter", "end_time")
    class PortraitsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: int
        value: bytes
        def __init__(self, key: _Optional[int] = ..., value: _Optional[bytes] = ...) -> None: ...
    RESULT_FIELD_NUMBER: _ClassVar[int]
    PORTRAITS_FIELD_NUMBER: _ClassVar[int]
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    DEAD_LETTER_FIELD_NUMBER: _ClassVar[int]
    END_TIME_FIELD_NUMBER: _ClassVar[int]
    result: _result_pb2.SlideResult
    portraits: _containers.ScalarMap[int, bytes]
    device: str
    dead_letter: bool
    end_time: _timestamp_pb2.Timestamp
    def __init__(self, result: _Optional[_Union[_result_pb2.SlideResult, _Mapping]] = ..., portraits: _Optional[_Mapping[int, bytes]] = ..., device: _Optional[str] = ..., dead_letter: _Optional[bool] = ..., end_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...
