"""What a check may look at."""

from collections.abc import Callable

import attrs

from personfit.core.responses import Responses


@attrs.frozen(eq=False)
class Evidence:
    """The responses as the user coded them, less the items that the user dropped."""

    responses: Responses
    where: Callable[[int], str]
    """Names a row for a message, as in "row 12 (id 'A7')"."""
    supplied: bool
    """Whether the item parameters are given rather than estimated."""
    reversed: frozenset[str] = frozenset()
    """Items that will be scored the other way round."""
    vouched: frozenset[str] = frozenset()
    """Items that the user has asked to keep as they are."""
    min_items: int = 5
    check_scale: bool = True
