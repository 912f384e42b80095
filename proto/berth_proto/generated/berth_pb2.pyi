from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Update(_message.Message):
    __slots__ = ("serial", "cluster", "elastic_nodes", "demands", "promises", "cancelled_watches", "watches", "questions")
    SERIAL_FIELD_NUMBER: _ClassVar[int]
    CLUSTER_FIELD_NUMBER: _ClassVar[int]
    ELASTIC_NODES_FIELD_NUMBER: _ClassVar[int]
    DEMANDS_FIELD_NUMBER: _ClassVar[int]
    PROMISES_FIELD_NUMBER: _ClassVar[int]
    CANCELLED_WATCHES_FIELD_NUMBER: _ClassVar[int]
    WATCHES_FIELD_NUMBER: _ClassVar[int]
    QUESTIONS_FIELD_NUMBER: _ClassVar[int]
    serial: int
    cluster: str
    elastic_nodes: str
    demands: _containers.RepeatedScalarFieldContainer[bytes]
    promises: _containers.RepeatedCompositeFieldContainer[Promise]
    cancelled_watches: _containers.RepeatedScalarFieldContainer[str]
    watches: _containers.RepeatedCompositeFieldContainer[Watch]
    questions: _containers.RepeatedCompositeFieldContainer[Question]
    def __init__(self, serial: _Optional[int] = ..., cluster: _Optional[str] = ..., elastic_nodes: _Optional[str] = ..., demands: _Optional[_Iterable[bytes]] = ..., promises: _Optional[_Iterable[_Union[Promise, _Mapping]]] = ..., cancelled_watches: _Optional[_Iterable[str]] = ..., watches: _Optional[_Iterable[_Union[Watch, _Mapping]]] = ..., questions: _Optional[_Iterable[_Union[Question, _Mapping]]] = ...) -> None: ...

class Question(_message.Message):
    __slots__ = ("demand", "workload", "placed")
    DEMAND_FIELD_NUMBER: _ClassVar[int]
    WORKLOAD_FIELD_NUMBER: _ClassVar[int]
    PLACED_FIELD_NUMBER: _ClassVar[int]
    demand: int
    workload: str
    placed: int
    def __init__(self, demand: _Optional[int] = ..., workload: _Optional[str] = ..., placed: _Optional[int] = ...) -> None: ...

class Promise(_message.Message):
    __slots__ = ("demand", "workload", "count")
    DEMAND_FIELD_NUMBER: _ClassVar[int]
    WORKLOAD_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    demand: int
    workload: str
    count: int
    def __init__(self, demand: _Optional[int] = ..., workload: _Optional[str] = ..., count: _Optional[int] = ...) -> None: ...

class Watch(_message.Message):
    __slots__ = ("name", "question", "count")
    NAME_FIELD_NUMBER: _ClassVar[int]
    QUESTION_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    name: str
    question: Question
    count: int
    def __init__(self, name: _Optional[str] = ..., question: _Optional[_Union[Question, _Mapping]] = ..., count: _Optional[int] = ...) -> None: ...

class Report(_message.Message):
    __slots__ = ("serial", "answers", "kept_promises", "applied", "fired_watches")
    SERIAL_FIELD_NUMBER: _ClassVar[int]
    ANSWERS_FIELD_NUMBER: _ClassVar[int]
    KEPT_PROMISES_FIELD_NUMBER: _ClassVar[int]
    APPLIED_FIELD_NUMBER: _ClassVar[int]
    FIRED_WATCHES_FIELD_NUMBER: _ClassVar[int]
    serial: int
    answers: _containers.RepeatedCompositeFieldContainer[Answer]
    kept_promises: _containers.RepeatedScalarFieldContainer[str]
    applied: int
    fired_watches: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, serial: _Optional[int] = ..., answers: _Optional[_Iterable[_Union[Answer, _Mapping]]] = ..., kept_promises: _Optional[_Iterable[str]] = ..., applied: _Optional[int] = ..., fired_watches: _Optional[_Iterable[str]] = ...) -> None: ...

class Answer(_message.Message):
    __slots__ = ("free", "limit", "elastic", "under_quota")
    FREE_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    ELASTIC_FIELD_NUMBER: _ClassVar[int]
    UNDER_QUOTA_FIELD_NUMBER: _ClassVar[int]
    free: int
    limit: str
    elastic: int
    under_quota: bool
    def __init__(self, free: _Optional[int] = ..., limit: _Optional[str] = ..., elastic: _Optional[int] = ..., under_quota: _Optional[bool] = ...) -> None: ...
