from villus.v1 import model_pb2 as _model_pb2
from villus.v1 import tiling_pb2 as _tiling_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Status(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    STATUS_UNSPECIFIED: _ClassVar[Status]
    STATUS_CLASSIFIED: _ClassVar[Status]
    STATUS_INDETERMINATE: _ClassVar[Status]
    STATUS_NO_TISSUE: _ClassVar[Status]

class ReasonCode(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    REASON_CODE_UNSPECIFIED: _ClassVar[ReasonCode]
    REASON_CODE_MODEL_UNVALIDATED: _ClassVar[ReasonCode]
    REASON_CODE_MODEL_CONFOUNDED: _ClassVar[ReasonCode]
    REASON_CODE_MODEL_SYNTHETIC: _ClassVar[ReasonCode]
    REASON_CODE_SLIDE_FAILED: _ClassVar[ReasonCode]
    REASON_CODE_SLIDES_DISAGREE: _ClassVar[ReasonCode]
    REASON_CODE_TOO_LITTLE_TISSUE: _ClassVar[ReasonCode]
    REASON_CODE_POOR_QUALITY: _ClassVar[ReasonCode]
    REASON_CODE_UNFAMILIAR: _ClassVar[ReasonCode]
    REASON_CODE_TOO_CLOSE: _ClassVar[ReasonCode]
STATUS_UNSPECIFIED: Status
STATUS_CLASSIFIED: Status
STATUS_INDETERMINATE: Status
STATUS_NO_TISSUE: Status
REASON_CODE_UNSPECIFIED: ReasonCode
REASON_CODE_MODEL_UNVALIDATED: ReasonCode
REASON_CODE_MODEL_CONFOUNDED: ReasonCode
REASON_CODE_MODEL_SYNTHETIC: ReasonCode
REASON_CODE_SLIDE_FAILED: ReasonCode
REASON_CODE_SLIDES_DISAGREE: ReasonCode
REASON_CODE_TOO_LITTLE_TISSUE: ReasonCode
REASON_CODE_POOR_QUALITY: ReasonCode
REASON_CODE_UNFAMILIAR: ReasonCode
REASON_CODE_TOO_CLOSE: ReasonCode

class Reason(_message.Message):
    __slots__ = ("code", "message")
    CODE_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    code: ReasonCode
    message: str
    def __init__(self, code: _Optional[_Union[ReasonCode, str]] = ..., message: _Optional[str] = ...) -> None: ...

class CaseResult(_message.Message):
    __slots__ = ("format_version", "case_id", "status", "label", "probabilities", "reasons", "slides", "provenance")
    class ProbabilitiesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    FORMAT_VERSION_FIELD_NUMBER: _ClassVar[int]
    CASE_ID_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_NUMBER: _ClassVar[int]
    PROBABILITIES_FIELD_NUMBER: _ClassVar[int]
    REASONS_FIELD_NUMBER: _ClassVar[int]
    SLIDES_FIELD_NUMBER: _ClassVar[int]
    PROVENANCE_FIELD_NUMBER: _ClassVar[int]
    format_version: int
    case_id: str
    status: Status
    label: str
    probabilities: _containers.ScalarMap[str, float]
    reasons: _containers.RepeatedCompositeFieldContainer[Reason]
    slides: _containers.RepeatedCompositeFieldContainer[SlideResult]
    provenance: Provenance
    def __init__(self, format_version: _Optional[int] = ..., case_id: _Optional[str] = ..., status: _Optional[_Union[Status, str]] = ..., label: _Optional[str] = ..., probabilities: _Optional[_Mapping[str, float]] = ..., reasons: _Optional[_Iterable[_Union[Reason, _Mapping]]] = ..., slides: _Optional[_Iterable[_Union[SlideResult, _Mapping]]] = ..., provenance: _Optional[_Union[Provenance, _Mapping]] = ...) -> None: ...

class SlideResult(_message.Message):
    __slots__ = ("failure", "probabilities", "tile_count", "tiling", "tiles", "novelty")
    class ProbabilitiesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    PROBABILITIES_FIELD_NUMBER: _ClassVar[int]
    TILE_COUNT_FIELD_NUMBER: _ClassVar[int]
    TILING_FIELD_NUMBER: _ClassVar[int]
    TILES_FIELD_NUMBER: _ClassVar[int]
    NOVELTY_FIELD_NUMBER: _ClassVar[int]
    failure: str
    probabilities: _containers.ScalarMap[str, float]
    tile_count: int
    tiling: _tiling_pb2.Tiling
    tiles: _containers.RepeatedCompositeFieldContainer[TileResult]
    novelty: float
    def __init__(self, failure: _Optional[str] = ..., probabilities: _Optional[_Mapping[str, float]] = ..., tile_count: _Optional[int] = ..., tiling: _Optional[_Union[_tiling_pb2.Tiling, _Mapping]] = ..., tiles: _Optional[_Iterable[_Union[TileResult, _Mapping]]] = ..., novelty: _Optional[float] = ...) -> None: ...

class TileResult(_message.Message):
    __slots__ = ("box", "probabilities", "attention")
    class ProbabilitiesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    BOX_FIELD_NUMBER: _ClassVar[int]
    PROBABILITIES_FIELD_NUMBER: _ClassVar[int]
    ATTENTION_FIELD_NUMBER: _ClassVar[int]
    box: _tiling_pb2.Box
    probabilities: _containers.ScalarMap[str, float]
    attention: float
    def __init__(self, box: _Optional[_Union[_tiling_pb2.Box, _Mapping]] = ..., probabilities: _Optional[_Mapping[str, float]] = ..., attention: _Optional[float] = ...) -> None: ...

class Provenance(_message.Message):
    __slots__ = ("villus_version", "model_digest", "model", "device", "created")
    VILLUS_VERSION_FIELD_NUMBER: _ClassVar[int]
    MODEL_DIGEST_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    CREATED_FIELD_NUMBER: _ClassVar[int]
    villus_version: str
    model_digest: str
    model: _model_pb2.ModelCard
    device: str
    created: str
    def __init__(self, villus_version: _Optional[str] = ..., model_digest: _Optional[str] = ..., model: _Optional[_Union[_model_pb2.ModelCard, _Mapping]] = ..., device: _Optional[str] = ..., created: _Optional[str] = ...) -> None: ...

class BatchResult(_message.Message):
    __slots__ = ("cases", "format_version")
    CASES_FIELD_NUMBER: _ClassVar[int]
    FORMAT_VERSION_FIELD_NUMBER: _ClassVar[int]
    cases: _containers.RepeatedCompositeFieldContainer[BatchEntry]
    format_version: int
    def __init__(self, cases: _Optional[_Iterable[_Union[BatchEntry, _Mapping]]] = ..., format_version: _Optional[int] = ...) -> None: ...

class BatchEntry(_message.Message):
    __slots__ = ("case_id", "folder", "status", "label", "probabilities", "reasons", "failure", "row")
    class ProbabilitiesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    CASE_ID_FIELD_NUMBER: _ClassVar[int]
    FOLDER_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_NUMBER: _ClassVar[int]
    PROBABILITIES_FIELD_NUMBER: _ClassVar[int]
    REASONS_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    ROW_FIELD_NUMBER: _ClassVar[int]
    case_id: str
    folder: str
    status: Status
    label: str
    probabilities: _containers.ScalarMap[str, float]
    reasons: _containers.RepeatedCompositeFieldContainer[Reason]
    failure: str
    row: int
    def __init__(self, case_id: _Optional[str] = ..., folder: _Optional[str] = ..., status: _Optional[_Union[Status, str]] = ..., label: _Optional[str] = ..., probabilities: _Optional[_Mapping[str, float]] = ..., reasons: _Optional[_Iterable[_Union[Reason, _Mapping]]] = ..., failure: _Optional[str] = ..., row: _Optional[int] = ...) -> None: ...
