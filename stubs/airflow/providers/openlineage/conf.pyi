from collections.abc import Callable

is_disabled: Callable[[], bool]
