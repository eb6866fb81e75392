"""The kinds of array that pass between packages, and how each is kept in a file."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class _Stored:
    """In JSON an array is a name. Pydantic's context maps names to the arrays, which are kept beside it."""

    dtype: type

    def __get_pydantic_core_schema__(self, _source: Any, _handler: Any) -> Any:
        from pydantic_core import core_schema

        naming = core_schema.plain_serializer_function_ser_schema(self._put, info_arg=True)
        return core_schema.with_info_plain_validator_function(self._get, serialization=naming)

    def _put(self, array: Any, info: Any) -> str:
        name = str(len(info.context))
        info.context[name] = np.asarray(array, self.dtype, order="C")
        return name

    def _get(self, name: Any, info: Any) -> Any:
        array = info.context.get(str(name))
        if array is None or array.dtype != self.dtype or not array.flags.c_contiguous:
            raise ValueError(f"the array {name} is absent or of the wrong type")
        return array


Floats = Annotated[NDArray[np.float64], _Stored(np.float64)]
Singles = Annotated[NDArray[np.float32], _Stored(np.float32)]
Ints = Annotated[NDArray[np.int64], _Stored(np.int64)]
Flags = Annotated[NDArray[np.bool_], _Stored(np.bool_)]
Codes = Annotated[NDArray[np.uint8], _Stored(np.uint8)]


def require(condition: object, what: str) -> None:
    """Compiled loops trust their arrays, so whatever can come from a file checks them with this first."""
    if not condition:
        raise ValueError(f"inconsistent {what}")


def within(indexes: Ints, count: int) -> bool:
    return bool(((indexes >= 0) & (indexes < count)).all())
