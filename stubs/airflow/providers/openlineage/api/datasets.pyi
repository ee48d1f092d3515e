from collections.abc import Callable

emit_dataset_lineage: Callable[..., None]
