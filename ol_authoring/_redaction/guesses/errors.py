"""Finds the frames of a stack trace, and tells where an error has come from."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ol_authoring._fields.field import REDACTED

#: Inside an exception group, each line starts with a bar or a plus.
_MARGIN = r" *(?:[|+] +)?"
_PLACE = r'File "[^"\n]*", line \d+'
#: A frame's place, and the code that Python prints below it.
_FRAME_WITH_CODE = re.compile(rf"(?m)^({_MARGIN}){_PLACE}.*\n\1 ")
_FRAME = re.compile(
    rf"{_MARGIN}(?:{_PLACE}(?:, in \S+)?|(?:Exception Group )?Traceback \(most recent call last\):)$"
)
_CODE = re.compile(r"(?: *\| )? |$")
_TYPE = re.compile(r"(?: *\| )?(?:[\w<>]+\.)*[A-Za-z_]\w*(?=:|$)")
_NEXT_ERROR = re.compile(
    rf"{_MARGIN}(?:The above exception was the direct cause of the following exception"
    r"|During handling of the above exception, another exception occurred):$"
)
_LINE = re.compile(r"(?m)^.*\n?")

_DRIVER = (
    r"psycopg\w*|asyncpg|pg8000|sqlalchemy|sqlite3|pymysql|MySQLdb|mysql|mariadb|pyodbc|pymssql|oracledb"
    r"|cx_Oracle|snowflake|trino|prestodb|pyhive|impala|databricks|clickhouse\w*|duckdb|_duckdb|pyspark|py4j"
    r"|redshift_connector|jaydebeapi|vertica_python|teradatasql|pyexasol|pyathena|adbc_driver\w*"
)
#: A driver's type of error, the frames of libraries that raise a general type, and how databases word one.
_OF_DATABASE = re.compile(
    rf"\b(?:{_DRIVER})\.[\w.]{{0,40}}[A-Z]\w{{1,80}}\b(?:[:)(]|$)"
    r"|\b(?:Database|Data|Operational|Integrity|Programming|NotSupported)Error\b"
    r"|[/\\](?:google[/\\]cloud[/\\](?:bigquery|spanner\w*)|common[/\\]sql[/\\]hooks)[/\\]"
    r"|\bLINE \d+: |\[SQL: |\b(?:DETAIL|QUERY): |\bSQLSTATE\b|\bORA-\d{5}|\bnear [\"']|\bsyntax error at\b"
    r"|\bSQL (?:syntax|compilation error)|\bviolates [\w -]{1,40} constraint|\binvalid input syntax for\b"
    r"|\bDuplicate entry '",
    re.MULTILINE,
)
_OF_SUBPROCESS = re.compile(
    r"""CalledProcessError|TimeoutExpired|[/\\]subprocess\.py\""""
    r"|' (?:returned non-zero exit status|died with|timed out after) "
)


def is_from_database(text: str) -> bool:
    return bool(_OF_DATABASE.search(text))


def is_from_subprocess(text: str) -> bool:
    """Python's message for one that failed quotes its command."""
    return bool(_OF_SUBPROCESS.search(text))


def shows_code(text: str) -> bool:
    return 'File "' in text and bool(_FRAME_WITH_CODE.search(text))


def all_but_frames(trace: str) -> Iterator[tuple[int, int, str]]:
    """The spans to replace, and by what, to leave only the frames and error types of a Python trace.

    A message can quote a trace of its own. Nothing tells where that ends, so all from there on goes.
    """
    part = "start"
    for line in _LINE.finditer(trace):
        text, (start, end) = line[0].rstrip("\n"), line.span()
        if _FRAME.match(text):
            if part == "message":
                yield start, len(trace), ""
                return
            part = "frames"
        elif part == "message" and _NEXT_ERROR.match(text):
            part = "start"
        elif part == "frames" and (error_type := _TYPE.match(text)):
            part = "message"
            if error_type.end() < len(text):
                yield start + error_type.end(), start + len(text), f": {REDACTED}"
        else:
            if text and not (part == "frames" and _CODE.match(text)):
                part = "message"
            yield start, end, ""
