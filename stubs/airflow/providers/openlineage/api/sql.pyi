from collections.abc import Callable

emit_query_lineage: Callable[..., None]
