from villus.v1 import model_pb2 as _model_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class CohortCheck(_message.Message):
    __slots__ = ("groups", "audit", "problems", "warnings")
    GROUPS_FIELD_NUMBER: _ClassVar[int]
    AUDIT_FIELD_NUMBER: _ClassVar[int]
    PROBLEMS_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    groups: _containers.RepeatedCompositeFieldContainer[PatientGroup]
    audit: _model_pb2.Audit
    problems: _containers.RepeatedScalarFieldContainer[str]
    warnings: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, groups: _Optional[_Iterable[_Union[PatientGroup, _Mapping]]] = ..., audit: _Optional[_Union[_model_pb2.Audit, _Mapping]] = ..., problems: _Optional[_Iterable[str]] = ..., warnings: _Optional[_Iterable[str]] = ...) -> None: ...

class PatientGroup(_message.Message):
    __slots__ = ("label", "site", "patient_count", "image_count", "male_count", "female_count", "unknown_sex_count", "age_months", "haz", "waz", "whz")
    LABEL_FIELD_NUMBER: _ClassVar[int]
    SITE_FIELD_NUMBER: _ClassVar[int]
    PATIENT_COUNT_FIELD_NUMBER: _ClassVar[int]
    IMAGE_COUNT_FIELD_NUMBER: _ClassVar[int]
    MALE_COUNT_FIELD_NUMBER: _ClassVar[int]
    FEMALE_COUNT_FIELD_NUMBER: _ClassVar[int]
    UNKNOWN_SEX_COUNT_FIELD_NUMBER: _ClassVar[int]
    AGE_MONTHS_FIELD_NUMBER: _ClassVar[int]
    HAZ_FIELD_NUMBER: _ClassVar[int]
    WAZ_FIELD_NUMBER: _ClassVar[int]
    WHZ_FIELD_NUMBER: _ClassVar[int]
    label: str
    site: str
    patient_count: int
    image_count: int
    male_count: int
    female_count: int
    unknown_sex_count: int
    age_months: Quartiles
    haz: Quartiles
    waz: Quartiles
    whz: Quartiles
    def __init__(self, label: _Optional[str] = ..., site: _Optional[str] = ..., patient_count: _Optional[int] = ..., image_count: _Optional[int] = ..., male_count: _Optional[int] = ..., female_count: _Optional[int] = ..., unknown_sex_count: _Optional[int] = ..., age_months: _Optional[_Union[Quartiles, _Mapping]] = ..., haz: _Optional[_Union[Quartiles, _Mapping]] = ..., waz: _Optional[_Union[Quartiles, _Mapping]] = ..., whz: _Optional[_Union[Quartiles, _Mapping]] = ...) -> None: ...

class Quartiles(_message.Message):
    __slots__ = ("low", "median", "high", "missing_count")
    LOW_FIELD_NUMBER: _ClassVar[int]
    MEDIAN_FIELD_NUMBER: _ClassVar[int]
    HIGH_FIELD_NUMBER: _ClassVar[int]
    MISSING_COUNT_FIELD_NUMBER: _ClassVar[int]
    low: float
    median: float
    high: float
    missing_count: int
    def __init__(self, low: _Optional[float] = ..., median: _Optional[float] = ..., high: _Optional[float] = ..., missing_count: _Optional[int] = ...) -> None: ...
