"""Compiled code's state: NumPy records, declared as classes. Numba treats them as C structs."""

from typing import Annotated, Any, ClassVar, Protocol, Self, TypeVar, get_args

import numpy as np

Item = TypeVar("Item", covariant=True)


class Array(Protocol[Item]):
    """A NumPy array, as far as compiled code uses one."""

    def __len__(self) -> int: ...
    def __getitem__(self, index: Any) -> Item: ...
    def __setitem__(self, index: Any, value: Any) -> None: ...


ByColour = Annotated[Array[int], np.int64, 2]
ByDirection = Annotated[Array[int], np.int64, 8]
BySquare = Annotated[Array[int], np.int64, 64]


class Record:
    """A field is an int, a float, a Record, or `Annotated[type, NumPy's type, shape if any]`."""

    dtype: ClassVar[np.dtype[np.void]]

    def __init_subclass__(cls) -> None:
        fields = [
            (name, *(get_args(kind)[1:] or [kind])) for name, kind in cls.__annotations__.items()
        ]
        cls.dtype = np.dtype(fields, align=True)

    @classmethod
    def new(cls) -> Self:
        record: Self = np.zeros(1, cls.dtype).view(np.recarray)[0]
        return record

    @classmethod
    def many(cls, size: int) -> Array[Self]:
        return np.zeros(size, cls.dtype)
