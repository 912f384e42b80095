from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Update(_message.Message):
    __slots__ = ("serial", "cluster", "elastic_nodes", "demands", "reservations", "cancelled_wakeups", "wakeups", "questions", "stuck_questions")
    SERIAL_FIELD_NUMBER: _ClassVar[int]
    CLUSTER_FIELD_NUMBER: _ClassVar[int]
    ELASTIC_NODES_FIELD_NUMBER: _ClassVar[int]
    DEMANDS_FIELD_NUMBER: _ClassVar[int]
    RESERVATIONS_FIELD_NUMBER: _ClassVar[int]
    CANCELLED_WAKEUPS_FIELD_NUMBER: _ClassVar[int]
    WAKEUPS_FIELD_NUMBER: _ClassVar[int]
    QUESTIONS_FIELD_NUMBER: _ClassVar[int]
    STUCK_QUESTIONS_FIELD_NUMBER: _ClassVar[int]
    serial: int
    cluster: str
    elastic_nodes: str
    demands: _containers.RepeatedScalarFieldContainer[bytes]
    reservations: _containers.RepeatedCompositeFieldContainer[Reservation]
    cancelled_wakeups: _containers.RepeatedScalarFieldContainer[str]
    wakeups: _containers.RepeatedCompositeFieldContainer[Wakeup]
    questions: _containers.RepeatedCompositeFieldContainer[Question]
    stuck_questions: _containers.RepeatedCompositeFieldContainer[StuckQuestion]
    def __init__(self, serial: _Optional[int] = ..., cluster: _Optional[str] = ..., elastic_nodes: _Optional[str] = ..., demands: _Optional[_Iterable[bytes]] = ..., reservations: _Optional[_Iterable[_Union[Reservation, _Mapping]]] = ..., cancelled_wakeups: _Optional[_Iterable[str]] = ..., wakeups: _Optional[_Iterable[_Union[Wakeup, _Mapping]]] = ..., questions: _Optional[_Iterable[_Union[Question, _Mapping]]] = ..., stuck_questions: _Optional[_Iterable[_Union[StuckQuestion, _Mapping]]] = ...) -> None: ...

class Question(_message.Message):
    __slots__ = ("demand", "workload", "placed", "without_reservations", "victims", "enough")
    DEMAND_FIELD_NUMBER: _ClassVar[int]
    WORKLOAD_FIELD_NUMBER: _ClassVar[int]
    PLACED_FIELD_NUMBER: _ClassVar[int]
    WITHOUT_RESERVATIONS_FIELD_NUMBER: _ClassVar[int]
    VICTIMS_FIELD_NUMBER: _ClassVar[int]
    ENOUGH_FIELD_NUMBER: _ClassVar[int]
    demand: int
    workload: str
    placed: int
    without_reservations: bool
    victims: Victims
    enough: int
    def __init__(self, demand: _Optional[int] = ..., workload: _Optional[str] = ..., placed: _Optional[int] = ..., without_reservations: _Optional[bool] = ..., victims: _Optional[_Union[Victims, _Mapping]] = ..., enough: _Optional[int] = ...) -> None: ...

class Victims(_message.Message):
    __slots__ = ("workloads", "replicas", "ranks", "wanted")
    WORKLOADS_FIELD_NUMBER: _ClassVar[int]
    REPLICAS_FIELD_NUMBER: _ClassVar[int]
    RANKS_FIELD_NUMBER: _ClassVar[int]
    WANTED_FIELD_NUMBER: _ClassVar[int]
    workloads: _containers.RepeatedScalarFieldContainer[str]
    replicas: _containers.RepeatedScalarFieldContainer[int]
    ranks: _containers.RepeatedScalarFieldContainer[int]
    wanted: int
    def __init__(self, workloads: _Optional[_Iterable[str]] = ..., replicas: _Optional[_Iterable[int]] = ..., ranks: _Optional[_Iterable[int]] = ..., wanted: _Optional[int] = ...) -> None: ...

class Offer(_message.Message):
    __slots__ = ("room", "taken")
    class TakenEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: int
        value: int
        def __init__(self, key: _Optional[int] = ..., value: _Optional[int] = ...) -> None: ...
    ROOM_FIELD_NUMBER: _ClassVar[int]
    TAKEN_FIELD_NUMBER: _ClassVar[int]
    room: int
    taken: _containers.ScalarMap[int, int]
    def __init__(self, room: _Optional[int] = ..., taken: _Optional[_Mapping[int, int]] = ...) -> None: ...

class Reservation(_message.Message):
    __slots__ = ("demand", "workload", "count")
    DEMAND_FIELD_NUMBER: _ClassVar[int]
    WORKLOAD_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    demand: int
    workload: str
    count: int
    def __init__(self, demand: _Optional[int] = ..., workload: _Optional[str] = ..., count: _Optional[int] = ...) -> None: ...

class Wakeup(_message.Message):
    __slots__ = ("name", "question", "count")
    NAME_FIELD_NUMBER: _ClassVar[int]
    QUESTION_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    name: str
    question: Question
    count: int
    def __init__(self, name: _Optional[str] = ..., question: _Optional[_Union[Question, _Mapping]] = ..., count: _Optional[int] = ...) -> None: ...

class StuckQuestion(_message.Message):
    __slots__ = ("api_version", "kind", "namespace", "name", "threshold_nanoseconds")
    API_VERSION_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    THRESHOLD_NANOSECONDS_FIELD_NUMBER: _ClassVar[int]
    api_version: str
    kind: str
    namespace: str
    name: str
    threshold_nanoseconds: int
    def __init__(self, api_version: _Optional[str] = ..., kind: _Optional[str] = ..., namespace: _Optional[str] = ..., name: _Optional[str] = ..., threshold_nanoseconds: _Optional[int] = ...) -> None: ...

class StuckAnswer(_message.Message):
    __slots__ = ("count",)
    COUNT_FIELD_NUMBER: _ClassVar[int]
    count: int
    def __init__(self, count: _Optional[int] = ...) -> None: ...

class Report(_message.Message):
    __slots__ = ("serial", "answers", "ended_reservations", "applied", "fired_wakeups", "revision", "refused_reservations", "advanced_reservations", "stuck_answers")
    SERIAL_FIELD_NUMBER: _ClassVar[int]
    ANSWERS_FIELD_NUMBER: _ClassVar[int]
    ENDED_RESERVATIONS_FIELD_NUMBER: _ClassVar[int]
    APPLIED_FIELD_NUMBER: _ClassVar[int]
    FIRED_WAKEUPS_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    REFUSED_RESERVATIONS_FIELD_NUMBER: _ClassVar[int]
    ADVANCED_RESERVATIONS_FIELD_NUMBER: _ClassVar[int]
    STUCK_ANSWERS_FIELD_NUMBER: _ClassVar[int]
    serial: int
    answers: _containers.RepeatedCompositeFieldContainer[Answer]
    ended_reservations: _containers.RepeatedScalarFieldContainer[str]
    applied: int
    fired_wakeups: _containers.RepeatedScalarFieldContainer[str]
    revision: int
    refused_reservations: _containers.RepeatedScalarFieldContainer[str]
    advanced_reservations: _containers.RepeatedScalarFieldContainer[str]
    stuck_answers: _containers.RepeatedCompositeFieldContainer[StuckAnswer]
    def __init__(self, serial: _Optional[int] = ..., answers: _Optional[_Iterable[_Union[Answer, _Mapping]]] = ..., ended_reservations: _Optional[_Iterable[str]] = ..., applied: _Optional[int] = ..., fired_wakeups: _Optional[_Iterable[str]] = ..., revision: _Optional[int] = ..., refused_reservations: _Optional[_Iterable[str]] = ..., advanced_reservations: _Optional[_Iterable[str]] = ..., stuck_answers: _Optional[_Iterable[_Union[StuckAnswer, _Mapping]]] = ...) -> None: ...

class Answer(_message.Message):
    __slots__ = ("free", "limit", "elastic", "under_quota", "minds", "requests", "not_judged", "unfit", "offers")
    class RequestsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    FREE_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    ELASTIC_FIELD_NUMBER: _ClassVar[int]
    UNDER_QUOTA_FIELD_NUMBER: _ClassVar[int]
    MINDS_FIELD_NUMBER: _ClassVar[int]
    REQUESTS_FIELD_NUMBER: _ClassVar[int]
    NOT_JUDGED_FIELD_NUMBER: _ClassVar[int]
    UNFIT_FIELD_NUMBER: _ClassVar[int]
    OFFERS_FIELD_NUMBER: _ClassVar[int]
    free: int
    limit: str
    elastic: int
    under_quota: bool
    minds: _containers.RepeatedScalarFieldContainer[str]
    requests: _containers.ScalarMap[str, int]
    not_judged: _containers.RepeatedScalarFieldContainer[str]
    unfit: int
    offers: _containers.RepeatedCompositeFieldContainer[Offer]
    def __init__(self, free: _Optional[int] = ..., limit: _Optional[str] = ..., elastic: _Optional[int] = ..., under_quota: _Optional[bool] = ..., minds: _Optional[_Iterable[str]] = ..., requests: _Optional[_Mapping[str, int]] = ..., not_judged: _Optional[_Iterable[str]] = ..., unfit: _Optional[int] = ..., offers: _Optional[_Iterable[_Union[Offer, _Mapping]]] = ...) -> None: ...
