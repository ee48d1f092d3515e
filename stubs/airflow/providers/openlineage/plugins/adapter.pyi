from typing import Any

class OpenLineageAdapter:
    _client: Any
    _redacter: Any
    def get_or_create_openlineage_client(self) -> Any: ...
    def emit(self, event: Any) -> Any: ...
