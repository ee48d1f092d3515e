from collections.abc import Callable

list_py_file_paths: Callable[..., list[str]]
