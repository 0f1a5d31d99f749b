"""Encodes typed values as JSON documents, and validates documents against types."""

import functools
import math
import re
from collections import deque
from decimal import Decimal
from types import NoneType
from typing import TypeForm, cast

import pydantic

from rondo._decimal_quoter import DecimalQuoter
from rondo._errors import InvalidError, NoResultError, TooLargeError

# Strict validation never converts a number, so it cannot round an integer. A Pydantic model keeps its own config.
_CONFIG = pydantic.ConfigDict(strict=True, ser_json_bytes="base64", val_json_bytes="base64")
_SECRET_TYPES = (pydantic.Secret, pydantic.SecretStr, pydantic.SecretBytes)
_LOSSLESS_TYPES = frozenset({str, int, bool, NoneType})
_MAX_REPORTED_ERRORS = 5
_WARNING_NOISE = re.compile(
    r"Pydantic serializer warnings: |PydanticSerializationUnexpectedValue\(| - serialized value may not be as expected"
    r"|(?<=\])\)"
)


class Codec[T]:
    """The conversion between one type and JSON. In each method, `kind` names the document in an error."""

    def __init__(self, value_type: TypeForm[T]) -> None:
        self._type_name = value_type.__name__ if isinstance(value_type, type) else str(value_type)
        self.is_none = value_type is None or value_type is NoneType
        # TypeAdapter rejects a config for a dataclass or a TypedDict, but applies it to one inside an alias.
        type Document = value_type  # type: ignore[valid-type]
        adapter = pydantic.TypeAdapter[T](Document, config=_CONFIG)
        adapter.rebuild()  # raises for an unresolved forward reference
        self._serializer, self._validator = adapter.serializer, adapter.validator
        self._decimal_quoter = DecimalQuoter(adapter.core_schema)

    def encode(self, kind: str, value: T) -> bytes:
        if value is None:
            self._check_optional(kind)
            return b"" if self.is_none else b"null"
        try:
            document = self._serializer.to_json(value, by_alias=True, round_trip=True, warnings="error")
            if b"null" in document or b"**********" in document or b"NaN" in document or b"Infinity" in document:
                _reject_lossy_values(self._serializer.to_python(value, round_trip=True))
        except (ValueError, TypeError) as error:
            reason = _WARNING_NOISE.sub("", " ".join(str(error).split()))
            raise InvalidError(f"the {kind} cannot be encoded as JSON of type {self._type_name}: {reason}") from None
        return document

    def _check_optional(self, kind: str) -> None:
        """Pydantic would encode `None` for any type."""
        try:
            self._validator.validate_python(None)
        except pydantic.ValidationError:
            raise InvalidError(f"the {kind} is None or missing, expected a value of type {self._type_name}") from None

    def decode(self, kind: str, document: bytes) -> T:
        if self.is_none:
            return cast(T, None)
        try:
            document = self._decimal_quoter.quote_document(document)
        except (ValueError, ArithmeticError, RecursionError) as error:
            raise InvalidError(f"the {kind} does not decode as {self._type_name}: {error}") from None
        try:
            value: T = self._validator.validate_json(document or b"null")
        except pydantic.ValidationError as error:
            reasons = "; ".join(
                ": ".join(filter(None, [".".join(map(str, detail["loc"])), detail["msg"]]))
                for detail in error.errors()[:_MAX_REPORTED_ERRORS]
            )
            subject = kind if document else f"{kind}, which is empty,"
            raise InvalidError(f"the {subject} does not decode as {self._type_name}: {reasons}") from None
        return value

    def decode_result(self, task_id: str, document: bytes, result_error: str) -> T:
        if result_error and not self.is_none:
            raise NoResultError(f"task {task_id} succeeded without a result: {result_error}")
        return self.decode("result", document)


def _reject_lossy_values(value: object) -> None:
    """Finds the values that Pydantic encodes but does not decode to the same value: NaN, infinity and secrets."""
    if isinstance(value, float | Decimal) and not (
        value.is_finite() if isinstance(value, Decimal) else math.isfinite(value)
    ):
        raise ValueError(f"JSON has no value {value}")
    if isinstance(value, _SECRET_TYPES):
        raise TypeError(f"a {type(value).__name__} would be replaced with asterisks")
    if isinstance(value, dict | list | tuple | set | frozenset | deque):
        for element in value.values() if isinstance(value, dict) else value:
            if type(element) not in _LOSSLESS_TYPES:
                _reject_lossy_values(element)


_create_cached_codec = functools.lru_cache(maxsize=1024)(Codec)


def get_codec[T](value_type: TypeForm[T]) -> Codec[T]:
    """Returns a cached codec, because building one takes about as long as a hundred conversions."""
    try:
        hash(value_type)
    except TypeError:
        return Codec(value_type)
    return cast(Codec[T], _create_cached_codec(cast(type, value_type)))


def encode_value(kind: str, value: object) -> bytes:
    """Encodes a value according to its class at run time."""
    return get_codec(object).encode(kind, value)


def check_size(kind: str, document: bytes, max_bytes: int) -> bytes:
    if len(document) > max_bytes:
        raise TooLargeError(f"the {kind} is {len(document)} bytes, over the limit of {max_bytes}")
    return document
