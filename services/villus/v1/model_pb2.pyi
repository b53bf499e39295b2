from villus.v1 import tiling_pb2 as _tiling_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ModelCard(_message.Message):
    __slots__ = ("format_version", "villus_version", "architecture", "classes", "geometry", "crop_px", "preprocessing", "training", "validation", "audit", "scope", "checksums", "encoder", "normalises_stain", "calibration", "healthy_class")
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
    ENCODER_FIELD_NUMBER: _ClassVar[int]
    NORMALISES_STAIN_FIELD_NUMBER: _ClassVar[int]
    CALIBRATION_FIELD_NUMBER: _ClassVar[int]
    HEALTHY_CLASS_FIELD_NUMBER: _ClassVar[int]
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
    encoder: Encoder
    normalises_stain: bool
    calibration: Calibration
    healthy_class: str
    def __init__(self, format_version: _Optional[int] = ..., villus_version: _Optional[str] = ..., architecture: _Optional[str] = ..., classes: _Optional[_Iterable[str]] = ..., geometry: _Optional[_Union[_tiling_pb2.TileGeometry, _Mapping]] = ..., crop_px: _Optional[int] = ..., preprocessing: _Optional[str] = ..., training: _Optional[_Union[Training, _Mapping]] = ..., validation: _Optional[_Union[Evaluation, _Mapping]] = ..., audit: _Optional[_Union[Audit, _Mapping]] = ..., scope: _Optional[_Union[Scope, _Mapping]] = ..., checksums: _Optional[_Mapping[str, str]] = ..., encoder: _Optional[_Union[Encoder, _Mapping]] = ..., normalises_stain: _Optional[bool] = ..., calibration: _Optional[_Union[Calibration, _Mapping]] = ..., healthy_class: _Optional[str] = ...) -> None: ...

class Encoder(_message.Message):
    __slots__ = ("name", "digest", "view_count")
    NAME_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    VIEW_COUNT_FIELD_NUMBER: _ClassVar[int]
    name: str
    digest: str
    view_count: int
    def __init__(self, name: _Optional[str] = ..., digest: _Optional[str] = ..., view_count: _Optional[int] = ...) -> None: ...

class Calibration(_message.Message):
    __slots__ = ("tile_temperature", "case_temperature")
    TILE_TEMPERATURE_FIELD_NUMBER: _ClassVar[int]
    CASE_TEMPERATURE_FIELD_NUMBER: _ClassVar[int]
    tile_temperature: float
    case_temperature: float
    def __init__(self, tile_temperature: _Optional[float] = ..., case_temperature: _Optional[float] = ...) -> None: ...

class Training(_message.Message):
    __slots__ = ("data_digest", "synthetic", "patient_count", "slide_count", "tile_count", "epochs", "crops_per_tile", "seed", "empty_slide_count", "overridden_scale_count", "augmentations")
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
    AUGMENTATIONS_FIELD_NUMBER: _ClassVar[int]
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
    augmentations: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, data_digest: _Optional[str] = ..., synthetic: _Optional[bool] = ..., patient_count: _Optional[int] = ..., slide_count: _Optional[int] = ..., tile_count: _Optional[int] = ..., epochs: _Optional[int] = ..., crops_per_tile: _Optional[int] = ..., seed: _Optional[int] = ..., empty_slide_count: _Optional[int] = ..., overridden_scale_count: _Optional[int] = ..., augmentations: _Optional[_Iterable[str]] = ...) -> None: ...

class Evaluation(_message.Message):
    __slots__ = ("patient_count", "image", "case", "answered_share", "answered_accuracy", "p_value", "sensitivities", "fold_count", "withheld", "left_out_sites", "transfers", "audit", "model_digest", "answered_share_interval", "answered_accuracy_interval", "mislabelled")
    class SensitivitiesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    class WithheldEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    class MislabelledEntry(_message.Message):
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
    FOLD_COUNT_FIELD_NUMBER: _ClassVar[int]
    WITHHELD_FIELD_NUMBER: _ClassVar[int]
    LEFT_OUT_SITES_FIELD_NUMBER: _ClassVar[int]
    TRANSFERS_FIELD_NUMBER: _ClassVar[int]
    AUDIT_FIELD_NUMBER: _ClassVar[int]
    MODEL_DIGEST_FIELD_NUMBER: _ClassVar[int]
    ANSWERED_SHARE_INTERVAL_FIELD_NUMBER: _ClassVar[int]
    ANSWERED_ACCURACY_INTERVAL_FIELD_NUMBER: _ClassVar[int]
    MISLABELLED_FIELD_NUMBER: _ClassVar[int]
    patient_count: int
    image: Scores
    case: Scores
    answered_share: float
    answered_accuracy: float
    p_value: float
    sensitivities: _containers.ScalarMap[str, float]
    fold_count: int
    withheld: _containers.ScalarMap[str, int]
    left_out_sites: _containers.RepeatedCompositeFieldContainer[SiteScores]
    transfers: _containers.RepeatedCompositeFieldContainer[Transfer]
    audit: Audit
    model_digest: str
    answered_share_interval: Interval
    answered_accuracy_interval: Interval
    mislabelled: _containers.ScalarMap[str, float]
    def __init__(self, patient_count: _Optional[int] = ..., image: _Optional[_Union[Scores, _Mapping]] = ..., case: _Optional[_Union[Scores, _Mapping]] = ..., answered_share: _Optional[float] = ..., answered_accuracy: _Optional[float] = ..., p_value: _Optional[float] = ..., sensitivities: _Optional[_Mapping[str, float]] = ..., fold_count: _Optional[int] = ..., withheld: _Optional[_Mapping[str, int]] = ..., left_out_sites: _Optional[_Iterable[_Union[SiteScores, _Mapping]]] = ..., transfers: _Optional[_Iterable[_Union[Transfer, _Mapping]]] = ..., audit: _Optional[_Union[Audit, _Mapping]] = ..., model_digest: _Optional[str] = ..., answered_share_interval: _Optional[_Union[Interval, _Mapping]] = ..., answered_accuracy_interval: _Optional[_Union[Interval, _Mapping]] = ..., mislabelled: _Optional[_Mapping[str, float]] = ...) -> None: ...

class Interval(_message.Message):
    __slots__ = ("low", "high")
    LOW_FIELD_NUMBER: _ClassVar[int]
    HIGH_FIELD_NUMBER: _ClassVar[int]
    low: float
    high: float
    def __init__(self, low: _Optional[float] = ..., high: _Optional[float] = ...) -> None: ...

class Estimate(_message.Message):
    __slots__ = ("value", "interval")
    VALUE_FIELD_NUMBER: _ClassVar[int]
    INTERVAL_FIELD_NUMBER: _ClassVar[int]
    value: float
    interval: Interval
    def __init__(self, value: _Optional[float] = ..., interval: _Optional[_Union[Interval, _Mapping]] = ...) -> None: ...

class ClassScores(_message.Message):
    __slots__ = ("name", "count", "sensitivity", "specificity", "auc", "calibration_error", "called")
    NAME_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    SENSITIVITY_FIELD_NUMBER: _ClassVar[int]
    SPECIFICITY_FIELD_NUMBER: _ClassVar[int]
    AUC_FIELD_NUMBER: _ClassVar[int]
    CALIBRATION_ERROR_FIELD_NUMBER: _ClassVar[int]
    CALLED_FIELD_NUMBER: _ClassVar[int]
    name: str
    count: int
    sensitivity: Estimate
    specificity: Estimate
    auc: Estimate
    calibration_error: Estimate
    called: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, name: _Optional[str] = ..., count: _Optional[int] = ..., sensitivity: _Optional[_Union[Estimate, _Mapping]] = ..., specificity: _Optional[_Union[Estimate, _Mapping]] = ..., auc: _Optional[_Union[Estimate, _Mapping]] = ..., calibration_error: _Optional[_Union[Estimate, _Mapping]] = ..., called: _Optional[_Iterable[int]] = ...) -> None: ...

class SiteScores(_message.Message):
    __slots__ = ("site", "patient_count", "image", "case", "answered_share", "answered_accuracy", "unlearned_classes")
    SITE_FIELD_NUMBER: _ClassVar[int]
    PATIENT_COUNT_FIELD_NUMBER: _ClassVar[int]
    IMAGE_FIELD_NUMBER: _ClassVar[int]
    CASE_FIELD_NUMBER: _ClassVar[int]
    ANSWERED_SHARE_FIELD_NUMBER: _ClassVar[int]
    ANSWERED_ACCURACY_FIELD_NUMBER: _ClassVar[int]
    UNLEARNED_CLASSES_FIELD_NUMBER: _ClassVar[int]
    site: str
    patient_count: int
    image: Scores
    case: Scores
    answered_share: float
    answered_accuracy: float
    unlearned_classes: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, site: _Optional[str] = ..., patient_count: _Optional[int] = ..., image: _Optional[_Union[Scores, _Mapping]] = ..., case: _Optional[_Union[Scores, _Mapping]] = ..., answered_share: _Optional[float] = ..., answered_accuracy: _Optional[float] = ..., unlearned_classes: _Optional[_Iterable[str]] = ...) -> None: ...

class Transfer(_message.Message):
    __slots__ = ("source_site", "target_site", "models")
    SOURCE_SITE_FIELD_NUMBER: _ClassVar[int]
    TARGET_SITE_FIELD_NUMBER: _ClassVar[int]
    MODELS_FIELD_NUMBER: _ClassVar[int]
    source_site: str
    target_site: str
    models: _containers.RepeatedCompositeFieldContainer[SiteScores]
    def __init__(self, source_site: _Optional[str] = ..., target_site: _Optional[str] = ..., models: _Optional[_Iterable[_Union[SiteScores, _Mapping]]] = ...) -> None: ...

class Scores(_message.Message):
    __slots__ = ("count", "accuracy", "balanced_accuracy", "accuracy_interval", "balanced_accuracy_interval", "classes", "false_negative_rate")
    COUNT_FIELD_NUMBER: _ClassVar[int]
    ACCURACY_FIELD_NUMBER: _ClassVar[int]
    BALANCED_ACCURACY_FIELD_NUMBER: _ClassVar[int]
    ACCURACY_INTERVAL_FIELD_NUMBER: _ClassVar[int]
    BALANCED_ACCURACY_INTERVAL_FIELD_NUMBER: _ClassVar[int]
    CLASSES_FIELD_NUMBER: _ClassVar[int]
    FALSE_NEGATIVE_RATE_FIELD_NUMBER: _ClassVar[int]
    count: int
    accuracy: float
    balanced_accuracy: float
    accuracy_interval: Interval
    balanced_accuracy_interval: Interval
    classes: _containers.RepeatedCompositeFieldContainer[ClassScores]
    false_negative_rate: Estimate
    def __init__(self, count: _Optional[int] = ..., accuracy: _Optional[float] = ..., balanced_accuracy: _Optional[float] = ..., accuracy_interval: _Optional[_Union[Interval, _Mapping]] = ..., balanced_accuracy_interval: _Optional[_Union[Interval, _Mapping]] = ..., classes: _Optional[_Iterable[_Union[ClassScores, _Mapping]]] = ..., false_negative_rate: _Optional[_Union[Estimate, _Mapping]] = ...) -> None: ...

class Audit(_message.Message):
    __slots__ = ("confounded", "factors", "findings", "shortcuts", "site_from_features", "site_by_chance", "duplicate_count", "warnings")
    CONFOUNDED_FIELD_NUMBER: _ClassVar[int]
    FACTORS_FIELD_NUMBER: _ClassVar[int]
    FINDINGS_FIELD_NUMBER: _ClassVar[int]
    SHORTCUTS_FIELD_NUMBER: _ClassVar[int]
    SITE_FROM_FEATURES_FIELD_NUMBER: _ClassVar[int]
    SITE_BY_CHANCE_FIELD_NUMBER: _ClassVar[int]
    DUPLICATE_COUNT_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    confounded: bool
    factors: _containers.RepeatedScalarFieldContainer[str]
    findings: _containers.RepeatedScalarFieldContainer[str]
    shortcuts: _containers.RepeatedCompositeFieldContainer[Shortcut]
    site_from_features: float
    site_by_chance: float
    duplicate_count: int
    warnings: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, confounded: _Optional[bool] = ..., factors: _Optional[_Iterable[str]] = ..., findings: _Optional[_Iterable[str]] = ..., shortcuts: _Optional[_Iterable[_Union[Shortcut, _Mapping]]] = ..., site_from_features: _Optional[float] = ..., site_by_chance: _Optional[float] = ..., duplicate_count: _Optional[int] = ..., warnings: _Optional[_Iterable[str]] = ...) -> None: ...

class Shortcut(_message.Message):
    __slots__ = ("factor", "classes", "balanced_accuracy", "confounds")
    FACTOR_FIELD_NUMBER: _ClassVar[int]
    CLASSES_FIELD_NUMBER: _ClassVar[int]
    BALANCED_ACCURACY_FIELD_NUMBER: _ClassVar[int]
    CONFOUNDS_FIELD_NUMBER: _ClassVar[int]
    factor: str
    classes: _containers.RepeatedScalarFieldContainer[str]
    balanced_accuracy: float
    confounds: bool
    def __init__(self, factor: _Optional[str] = ..., classes: _Optional[_Iterable[str]] = ..., balanced_accuracy: _Optional[float] = ..., confounds: _Optional[bool] = ...) -> None: ...

class Scope(_message.Message):
    __slots__ = ("min_tissue_mm2", "max_novelty")
    MIN_TISSUE_MM2_FIELD_NUMBER: _ClassVar[int]
    MAX_NOVELTY_FIELD_NUMBER: _ClassVar[int]
    min_tissue_mm2: float
    max_novelty: float
    def __init__(self, min_tissue_mm2: _Optional[float] = ..., max_novelty: _Optional[float] = ...) -> None: ...
