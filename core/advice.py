"""Advice as data.

Messages are written for Python, with options in backticks: a bare name such as `key`, or a `Fix`.
The command line rewords those spans for the shell when it shows a message.
"""

from collections.abc import Mapping
from typing import Any


class Fix(dict[str, Any]):
    """Options that mend a problem, as plain data under their names in Python.

    A list adds to the option's values, a table to its entries, and None leaves the option out.
    In a message it reads as keyword arguments, such as `missing=[9, 99]`.
    """

    def __str__(self) -> str:
        keywords = ", ".join(f"{name}={value!r}" for name, value in self.items())
        # A backtick in the user's own text would end the span.
        return "`" + keywords.replace("`", r"\x60") + "`"

    def applied_to(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """The keyword arguments of a call that follows this advice."""
        mended = dict(options)
        for name, value in self.items():
            earlier = mended.pop(name, None)
            if isinstance(value, list) and earlier is not None:
                value = [*(earlier if isinstance(earlier, list | tuple) else [earlier]), *value]
            elif isinstance(value, dict) and isinstance(earlier, Mapping):
                value = {**earlier, **value}
            if value is not None:
                mended[name] = value
        return mended
