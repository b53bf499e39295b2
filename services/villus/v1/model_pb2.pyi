from villus.v1 import tiling_pb2 as _tiling_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ModelCard(_message.Message):
    __slots__ = ("format_version", "villus_version", "architecture", "classes", "geometry", "crop_px", "preprocessing", "training", "validation", "audit", "scope", "checksums")
    class ChecksumsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    FORMAT_VERSION_FIELD_NUMBER: _ClassVar[int]
    VILLUS_VERSION_FIELD_NUMBER: _ClassVar[int]
    ARCHITECTURE_FIELD_NUMBER: _ClassVar[int]
    CLASSES_FIELD_NUMBER: _ClassVar[int]
    GEOMETRY_FIELD_NUMBER: _ClassVar[int]
    CROP_PX_FIELD_NUMBER: _ClassVar[int]
    PREPROCESSING_FIELD_NUMBER: _ClassVar[int]
    TRAINING_FIELD_NUMBER: _ClassVar[int]
    VALIDATION_FIELD_NUMBER: _ClassVar[int]
    AUDIT_FIELD_NUMBER: _ClassVar[int]
    SCOPE_FIELD_NUMBER: _ClassVar[int]
    CHECKSUMS_FIELD_NUMBER: _ClassVar[int]
    format_version: int
    villus_version: str
    architecture: str
    classes: _containers.RepeatedScalarFieldContainer[str]
    geometry: _tiling_pb2.TileGeometry
    crop_px: int
    preprocessing: str
    training: Training
    validation: Evaluation
    audit: Audit
    scope: Scope
    checksums: _containers.ScalarMap[str, str]
    def __init__(self, format_version: _Optional[int] = ..., villus_version: _Optional[str] = ..., architecture: _Optional[str] = ..., classes: _Optional[_Iterable[str]] = ..., geometry: _Optional[_Union[_tiling_pb2.TileGeometry, _Mapping]] = ..., crop_px: _Optional[int] = ..., preprocessing: _Optional[str] = ..., training: _Optional[_Union[Training, _Mapping]] = ..., validation: _Optional[_Union[Evaluation, _Mapping]] = ..., audit: _Optional[_Union[Audit, _Mapping]] = ..., scope: _Optional[_Union[Scope, _Mapping]] = ..., checksums: _Optional[_Mapping[str, str]] = ...) -> None: ...

class Training(_message.Message):
    __slots__ = ("data_digest", "synthetic", "patient_count", "slide_count", "tile_count", "epochs", "crops_per_tile", "seed", "empty_slide_count", "overridden_scale_count")
    DATA_DIGEST_FIELD_NUMBER: _ClassVar[int]
    SYNTHETIC_FIELD_NUMBER: _ClassVar[int]
    PATIENT_COUNT_FIELD_NUMBER: _ClassVar[int]
    SLIDE_COUNT_FIELD_NUMBER: _ClassVar[int]
    TILE_COUNT_FIELD_NUMBER: _ClassVar[int]
    EPOCHS_FIELD_NUMBER: _ClassVar[int]
    CROPS_PER_TILE_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    EMPTY_SLIDE_COUNT_FIELD_NUMBER: _ClassVar[int]
    OVERRIDDEN_SCALE_COUNT_FIELD_NUMBER: _ClassVar[int]
    data_digest: str
    synthetic: bool
    patient_count: int
    slide_count: int
    tile_count: int
    epochs: int
    crops_per_tile: int
    seed: int
    empty_slide_count: int
    overridden_scale_count: int
    def __init__(self, data_digest: _Optional[str] = ..., synthetic: _Optional[bool] = ..., patient_count: _Optional[int] = ..., slide_count: _Optional[int] = ..., tile_count: _Optional[int] = ..., epochs: _Optional[int] = ..., crops_per_tile: _Optional[int] = ..., seed: _Optional[int] = ..., empty_slide_count: _Optional[int] = ..., overridden_scale_count: _Optional[int] = ...) -> None: ...

class Evaluation(_message.Message):
    __slots__ = ("patient_count", "image", "case", "answered_share", "answered_accuracy", "p_value", "sensitivities")
    class SensitivitiesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    PATIENT_COUNT_FIELD_NUMBER: _ClassVar[int]
    IMAGE_FIELD_NUMBER: _ClassVar[int]
    CASE_FIELD_NUMBER: _ClassVar[int]
    ANSWERED_SHARE_FIELD_NUMBER: _ClassVar[int]
    ANSWERED_ACCURACY_FIELD_NUMBER: _ClassVar[int]
    P_VALUE_FIELD_NUMBER: _ClassVar[int]
    SENSITIVITIES_FIELD_NUMBER: _ClassVar[int]
    patient_count: int
    image: Scores
    case: Scores
    answered_share: float
    answered_accuracy: float
    p_value: float
    sensitivities: _containers.ScalarMap[str, float]
    def __init__(self, patient_count: _Optional[int] = ..., image: _Optional[_Union[Scores, _Mapping]] = ..., case: _Optional[_Union[Scores, _Mapping]] = ..., answered_share: _Optional[float] = ..., answered_accuracy: _Optional[float] = ..., p_value: _Optional[float] = ..., sensitivities: _Optional[_Mapping[str, float]] = ...) -> None: ...

class Scores(_message.Message):
    __slots__ = ("count", "accuracy", "balanced_accuracy")
    COUNT_FIELD_NUMBER: _ClassVar[int]
    ACCURACY_FIELD_NUMBER: _ClassVar[int]
    BALANCED_ACCURACY_FIELD_NUMBER: _ClassVar[int]
    count: int
    accuracy: float
    balanced_accuracy: float
    def __init__(self, count: _Optional[int] = ..., accuracy: _Optional[float] = ..., balanced_accuracy: _Optional[float] = ...) -> None: ...

class Audit(_message.Message):
    __slots__ = ("confounded", "factors", "findings")
    CONFOUNDED_FIELD_NUMBER: _ClassVar[int]
    FACTORS_FIELD_NUMBER: _ClassVar[int]
    FINDINGS_FIELD_NUMBER: _ClassVar[int]
    confounded: bool
    factors: _containers.RepeatedScalarFieldContainer[str]
    findings: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, confounded: _Optional[bool] = ..., factors: _Optional[_Iterable[str]] = ..., findings: _Optional[_Iterable[str]] = ...) -> None: ...

class Scope(_message.Message):
    __slots__ = ("min_tissue_mm2", "max_novelty")
    MIN_TISSUE_MM2_FIELD_NUMBER: _ClassVar[int]
    MAX_NOVELTY_FIELD_NUMBER: _ClassVar[int]
    min_tissue_mm2: float
    max_novelty: float
    def __init__(self, min_tissue_mm2: _Optional[float] = ..., max_novelty: _Optional[float] = ...) -> None: ...
