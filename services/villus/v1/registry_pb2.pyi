import datetime

from google.protobuf import timestamp_pb2 as _timestamp_pb2
from villus.v1 import model_pb2 as _model_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ChangeKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    CHANGE_KIND_UNSPECIFIED: _ClassVar[ChangeKind]
    CHANGE_KIND_PUBLISHED: _ClassVar[ChangeKind]
    CHANGE_KIND_PROMOTED: _ClassVar[ChangeKind]
    CHANGE_KIND_REFUSED: _ClassVar[ChangeKind]
    CHANGE_KIND_ROLLED_BACK: _ClassVar[ChangeKind]
    CHANGE_KIND_HELD_OUT: _ClassVar[ChangeKind]

class Omission(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    OMISSION_UNSPECIFIED: _ClassVar[Omission]
    OMISSION_HELD_OUT: _ClassVar[Omission]
    OMISSION_NO_PATIENT: _ClassVar[Omission]
    OMISSION_NOT_ANALYSED: _ClassVar[Omission]
    OMISSION_DISPUTED: _ClassVar[Omission]
    OMISSION_REPEATED: _ClassVar[Omission]
    OMISSION_UNWRITABLE: _ClassVar[Omission]
    OMISSION_DAMAGED: _ClassVar[Omission]
CHANGE_KIND_UNSPECIFIED: ChangeKind
CHANGE_KIND_PUBLISHED: ChangeKind
CHANGE_KIND_PROMOTED: ChangeKind
CHANGE_KIND_REFUSED: ChangeKind
CHANGE_KIND_ROLLED_BACK: ChangeKind
CHANGE_KIND_HELD_OUT: ChangeKind
OMISSION_UNSPECIFIED: Omission
OMISSION_HELD_OUT: Omission
OMISSION_NO_PATIENT: Omission
OMISSION_NOT_ANALYSED: Omission
OMISSION_DISPUTED: Omission
OMISSION_REPEATED: Omission
OMISSION_UNWRITABLE: Omission
OMISSION_DAMAGED: Omission

class NameState(_message.Message):
    __slots__ = ("live", "candidate", "earlier", "held_out")
    LIVE_FIELD_NUMBER: _ClassVar[int]
    CANDIDATE_FIELD_NUMBER: _ClassVar[int]
    EARLIER_FIELD_NUMBER: _ClassVar[int]
    HELD_OUT_FIELD_NUMBER: _ClassVar[int]
    live: str
    candidate: str
    earlier: _containers.RepeatedScalarFieldContainer[str]
    held_out: str
    def __init__(self, live: _Optional[str] = ..., candidate: _Optional[str] = ..., earlier: _Optional[_Iterable[str]] = ..., held_out: _Optional[str] = ...) -> None: ...

class Change(_message.Message):
    __slots__ = ("format_version", "kind", "digest", "state", "comparison", "create_time")
    FORMAT_VERSION_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    COMPARISON_FIELD_NUMBER: _ClassVar[int]
    CREATE_TIME_FIELD_NUMBER: _ClassVar[int]
    format_version: int
    kind: ChangeKind
    digest: str
    state: NameState
    comparison: Comparison
    create_time: _timestamp_pb2.Timestamp
    def __init__(self, format_version: _Optional[int] = ..., kind: _Optional[_Union[ChangeKind, str]] = ..., digest: _Optional[str] = ..., state: _Optional[_Union[NameState, _Mapping]] = ..., comparison: _Optional[_Union[Comparison, _Mapping]] = ..., create_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class Comparison(_message.Message):
    __slots__ = ("margin", "figures", "live", "candidate")
    MARGIN_FIELD_NUMBER: _ClassVar[int]
    FIGURES_FIELD_NUMBER: _ClassVar[int]
    LIVE_FIELD_NUMBER: _ClassVar[int]
    CANDIDATE_FIELD_NUMBER: _ClassVar[int]
    margin: float
    figures: _containers.RepeatedCompositeFieldContainer[ComparedFigure]
    live: _model_pb2.Evaluation
    candidate: _model_pb2.Evaluation
    def __init__(self, margin: _Optional[float] = ..., figures: _Optional[_Iterable[_Union[ComparedFigure, _Mapping]]] = ..., live: _Optional[_Union[_model_pb2.Evaluation, _Mapping]] = ..., candidate: _Optional[_Union[_model_pb2.Evaluation, _Mapping]] = ...) -> None: ...

class ComparedFigure(_message.Message):
    __slots__ = ("name", "live", "candidate", "holds")
    NAME_FIELD_NUMBER: _ClassVar[int]
    LIVE_FIELD_NUMBER: _ClassVar[int]
    CANDIDATE_FIELD_NUMBER: _ClassVar[int]
    HOLDS_FIELD_NUMBER: _ClassVar[int]
    name: str
    live: float
    candidate: float
    holds: bool
    def __init__(self, name: _Optional[str] = ..., live: _Optional[float] = ..., candidate: _Optional[float] = ..., holds: _Optional[bool] = ...) -> None: ...

class HeldOutCohort(_message.Message):
    __slots__ = ("format_version", "digest", "case_counts", "patient_hashes", "file_hashes")
    class CaseCountsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    FORMAT_VERSION_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    CASE_COUNTS_FIELD_NUMBER: _ClassVar[int]
    PATIENT_HASHES_FIELD_NUMBER: _ClassVar[int]
    FILE_HASHES_FIELD_NUMBER: _ClassVar[int]
    format_version: int
    digest: str
    case_counts: _containers.ScalarMap[str, int]
    patient_hashes: _containers.RepeatedScalarFieldContainer[str]
    file_hashes: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, format_version: _Optional[int] = ..., digest: _Optional[str] = ..., case_counts: _Optional[_Mapping[str, int]] = ..., patient_hashes: _Optional[_Iterable[str]] = ..., file_hashes: _Optional[_Iterable[str]] = ...) -> None: ...

class NameSummary(_message.Message):
    __slots__ = ("name", "state", "live_card", "candidate_card", "held_out_case_counts", "history")
    class HeldOutCaseCountsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    NAME_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    LIVE_CARD_FIELD_NUMBER: _ClassVar[int]
    CANDIDATE_CARD_FIELD_NUMBER: _ClassVar[int]
    HELD_OUT_CASE_COUNTS_FIELD_NUMBER: _ClassVar[int]
    HISTORY_FIELD_NUMBER: _ClassVar[int]
    name: str
    state: NameState
    live_card: _model_pb2.ModelCard
    candidate_card: _model_pb2.ModelCard
    held_out_case_counts: _containers.ScalarMap[str, int]
    history: _containers.RepeatedCompositeFieldContainer[Change]
    def __init__(self, name: _Optional[str] = ..., state: _Optional[_Union[NameState, _Mapping]] = ..., live_card: _Optional[_Union[_model_pb2.ModelCard, _Mapping]] = ..., candidate_card: _Optional[_Union[_model_pb2.ModelCard, _Mapping]] = ..., held_out_case_counts: _Optional[_Mapping[str, int]] = ..., history: _Optional[_Iterable[_Union[Change, _Mapping]]] = ...) -> None: ...

class NameList(_message.Message):
    __slots__ = ("names",)
    NAMES_FIELD_NUMBER: _ClassVar[int]
    names: _containers.RepeatedCompositeFieldContainer[NameSummary]
    def __init__(self, names: _Optional[_Iterable[_Union[NameSummary, _Mapping]]] = ...) -> None: ...

class ExportSummary(_message.Message):
    __slots__ = ("case_counts", "patient_count", "omitted", "held_out_count")
    class CaseCountsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    class OmittedEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Omission
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Omission, str]] = ...) -> None: ...
    CASE_COUNTS_FIELD_NUMBER: _ClassVar[int]
    PATIENT_COUNT_FIELD_NUMBER: _ClassVar[int]
    OMITTED_FIELD_NUMBER: _ClassVar[int]
    HELD_OUT_COUNT_FIELD_NUMBER: _ClassVar[int]
    case_counts: _containers.ScalarMap[str, int]
    patient_count: int
    omitted: _containers.ScalarMap[str, Omission]
    held_out_count: int
    def __init__(self, case_counts: _Optional[_Mapping[str, int]] = ..., patient_count: _Optional[int] = ..., omitted: _Optional[_Mapping[str, Omission]] = ..., held_out_count: _Optional[int] = ...) -> None: ...
