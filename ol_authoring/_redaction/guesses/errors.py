"""Takes stack traces apart, and tells a database's error from others."""

from __future__ import annotations

import re
from collections.abc import Callable

from ol_authoring._fields.field import REDACTED

#: Inside an exception group, each line starts with a bar.
_MARGIN = r"(?: *\|)? *"
#: A frame's place, and the code that Python prints below it.
_FRAME = re.compile(rf'(?m)^({_MARGIN})(File "[^"\n]*", line \d+(.*)\n)((?:\1 .*\n|\1?\n(?=\1 {{2}}))*)')
_TYPE = re.compile(rf"{_MARGIN}((?:[\w<>]+\.)*[A-Za-z_]\w*)(?=:|$)", re.MULTILINE)
_PYTHONS_OWN = re.compile(
    rf"(?m)^{_MARGIN}(?:Traceback \(most recent call last\):"
    r"|The above exception was the direct cause of the following exception:"
    r"|During handling of the above exception, another exception occurred:)\n"
)

_DRIVER = (
    r"psycopg\w*|asyncpg|pg8000|sqlalchemy|sqlite3|pymysql|MySQLdb|mysql|mariadb|pyodbc|pymssql|oracledb"
    r"|cx_Oracle|snowflake|trino|prestodb|pyhive|impala|databricks|clickhouse\w*|duckdb|_duckdb|pyspark|py4j"
    r"|redshift_connector|jaydebeapi|vertica_python|teradatasql|pyexasol|pyathena|adbc_driver\w*"
)
_DATABASE_TYPE = re.compile(
    rf"(?:{_DRIVER})\..*|(?:.*\.)?(?:Database|Data|Operational|Integrity|Programming|NotSupported)Error"
)
#: Libraries that raise a general type for a query that failed.
_DATABASE_FRAME = re.compile(
    r'File "[^"\n]*[/\\](?:google[/\\]cloud[/\\](?:bigquery|spanner\w*)|common[/\\]sql[/\\]hooks)[/\\]'
)
#: How databases and their drivers word an error.
_DATABASE_WORDS = re.compile(
    r"\bLINE \d+: |\[SQL: |\b(?:DETAIL|QUERY): |\bSQLSTATE\b|\bORA-\d{5}|\bnear [\"']|\bsyntax error at\b"
    r"|\bSQL (?:syntax|compilation error)|\bviolates [\w -]{1,40} constraint|\binvalid input syntax for\b"
    rf"|\bDuplicate entry '|\b(?:{_DRIVER})\.[\w.]{{0,40}}[A-Z]\w+\b[:)(]"
)


def is_from_database(message: str, trace: str) -> bool:
    """Also if another exception has taken it up."""
    if any(map(_DATABASE_TYPE.fullmatch, types_in(trace))) or _DATABASE_FRAME.search(trace):
        return True
    return bool(_DATABASE_WORDS.search(message))


def types_in(trace: str) -> list[str]:
    """The class of each exception, the one that was raised last at the end."""
    after_frames = (_TYPE.match(trace, frame.end()) for frame in _FRAME.finditer(trace))
    return [found[1] for found in after_frames if found]


def without_code(trace: str) -> str:
    if 'File "' not in trace:
        return trace
    return _FRAME.sub(r"\1\2", trace)


def with_messages(trace: str, edit: Callable[[str], str | None]) -> str:
    """Edit all that is not the code's own. Of a message for which `edit` gives None, the type stays."""
    parts, done = [], 0
    for frame in _FRAME.finditer(trace):
        margin, place, function, code = frame.groups()
        if code and not function:  # a SyntaxError shows the text that was parsed, which can be any
            code = edit(code) or ""
        parts += [_message(trace[done : frame.start()], edit, after_frame=done > 0), margin, place, code]
        done = frame.end()
    return "".join([*parts, _message(trace[done:], edit, after_frame=done > 0)])


def _message(text: str, edit: Callable[[str], str | None], *, after_frame: bool) -> str:
    head = ""
    if after_frame and (found := _TYPE.match(text)):
        head, text = found[0], text[found.end() :]
    if not _PYTHONS_OWN.sub("", text).strip():
        return head + text
    edited = edit(text)
    if edited is None:
        edited = "\n".join([": " + REDACTED if head else REDACTED, *_PYTHONS_OWN.findall(text), ""])
        edited = edited.replace("\n\n", "\n")
    return head + edited
