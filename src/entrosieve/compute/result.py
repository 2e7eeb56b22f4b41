"""What every result has in common."""

from functools import partial
from typing import Any, Self

import numpy as np


class ReadOnlyDict(dict[str, Any]):
    """A dictionary that cannot be changed and, unlike a mapping proxy, can be pickled."""

    def _refuse(self, *args: Any, **kwargs: Any) -> Any:
        raise TypeError("results cannot be changed: make a copy with dict(...)")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[type[Self], tuple[dict[str, Any]]]:
        return type(self), (dict(self),)


def read_only(value: Any) -> Any:
    """Return a view of an array, a dictionary or a tuple of them that cannot be written to."""
    if isinstance(value, np.ndarray):
        value = value.view()
        value.flags.writeable = False
    elif type(value) is dict:
        value = ReadOnlyDict({key: read_only(item) for key, item in value.items()})
    elif type(value) is tuple:
        value = tuple(read_only(item) for item in value)
    return value


class Result:
    """Base of frozen dataclasses whose arrays are read-only and that print their summary."""

    def __post_init__(self) -> None:
        self.__setstate__(vars(self))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({name: read_only(value) for name, value in state.items()})

    def summary(self) -> str:
        """Return a few lines in plain words."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return self.summary()


class ArrayWithDetails(np.ndarray):
    """An array that has further attributes. Whatever is computed from it is a plain array."""

    @classmethod
    def of(cls, values: Any, **details: Any) -> Self:
        vars(result := np.asarray(values).view(cls)).update(details)
        return result

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return np.asarray(array)[()]

    def __getitem__(self, key: Any) -> Any:
        return np.asarray(self)[key]

    def __reduce__(self) -> Any:
        return partial(type(self).of, **vars(self)), (np.array(self),)
