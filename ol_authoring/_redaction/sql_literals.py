"""Rewrites SQL with `?` for each string and number and without comments. sqlglot tells the tokens apart."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from ol_authoring._core.patterns import Span

if TYPE_CHECKING:
    from sqlglot.dialects.dialect import Dialect
    from sqlglot.tokens import Tokenizer

#: Longer text is withheld, as the provider gives an event only seconds.
MAX_CHARACTERS = 500_000

#: sqlglot's dialect, by what a connection's type, a namespace or a facet calls the database.
_DIALECTS = {
    **{
        name: name
        for name in (
            *("athena", "bigquery", "clickhouse", "databricks", "duckdb", "hive", "mysql", "oracle"),
            *("postgres", "presto", "redshift", "snowflake", "spark", "sqlite", "teradata", "trino", "tsql"),
        )
    },
    "awsathena": "athena",
    "gcpbigquery": "bigquery",
    "hiveserver2": "hive",
    "mariadb": "mysql",
    "mssql": "tsql",
    "postgresql": "postgres",
    "sqlserver": "tsql",
}
#: Where the database is not known, these must all read a statement alike.
_COMMON = ("postgres", "mysql", "snowflake", "bigquery", "tsql", "oracle")
#: Text without these is read alike by all dialects.
_DEPENDS_ON_DIALECT = re.compile(r"""[\\$#"`\[@]|//|/\*|--|'''|[qQ]'|(?i:(?:^|;)\s*set\b)""")

#: Athena reads these as Hive does, and all else as Trino.
_OF_HIVE = re.compile(
    r"\s*(?:alter|create|describe|drop|msck|show)\b(?!.*\bselect\b)", re.IGNORECASE | re.DOTALL
)

_VERB = re.compile(
    r"[\s(;]*(?:alter|analyze|assert|attach|begin|bulk|(?:un)?cache|call|cluster|collect|comment|commit|copy"
    r"|create|deallocate|declare|del|delete|deny|desc|describe|detach|do|drop|exec|execute|explain|export"
    r"|flush|get|grant|if|ins|insert|list|load|lock|locking|merge|msck|optimize|pragma|prepare|print|put"
    r"|refresh|reindex|remove|rename|repair|replace|reset|restore|revoke|rollback|savepoint|sel|select|set"
    r"|show|start|table|truncate|undrop|unload|upd|update|upsert|use|vacuum|values|while|with"
    r"|from\b[\s\S]*\b(?:insert|select))\b",
    re.IGNORECASE,
)
#: In what is left, these tell of text that was no SQL: a client's command, rows of data, or Jinja's comment.
_NO_SQL = re.compile(
    r"\\|\*/|\{#|(?:^|;)\s*conn(?:ect)?\s|\bstdin\b[^;]{0,200};\s*\S|\bformat\s+(?:csv|tsv|json|tab)\w*\s+[^\s;,)]",
    re.IGNORECASE,
)
_AMOUNT = re.compile(r"[+-]?\.?\d")
_AFTER_NAME = re.compile(r'(?:[^\W\d]|")\.$')
#: BigQuery can call a function on a string.
_BEFORE_NAME = re.compile(r'\.(?:"|\*|[^\W\d]\w*\b(?!\s*[(.]))')
_IN_NUMBER = ("VAR", "DOT")
_BARE_URI = re.compile(r"[^\s;,)]*")
_PREFIX = re.compile(r"[A-Za-z]{1,2}|_\w+")
#: Statements in which a password can stand without quotes, or in those of a name.
_ACCOUNTS = frozenset({"USER", "ROLE", "LOGIN", "LINK", "GRANT"})
_BEFORE_PASSWORD = re.compile(r"(?: IDENTIFIED BY| PASSWORD(?: =)?| \? REPLACE)$")
_NO_PASSWORD = frozenset({"EXPIRE", "NULL", "VALUES", "PASSWORD", "POLICY"})
_LITERAL = "?"


class _UnsafeError(Exception):
    """The tokens may not be those that the database sees."""


class _Token(NamedTuple):
    type: str
    start: int
    end: int
    #: As it is written, except that a keyword of several words has no comment between them.
    text: str


def dialects_of(databases: Iterable[str]) -> tuple[str, ...]:
    """The dialects to read in, for the databases that a statement may be meant for."""
    dialects = {_DIALECTS.get(database.lower()) for database in databases}
    if None in dialects or not dialects:
        dialects.update(_COMMON)
    return tuple(sorted(filter(None, dialects)))


def is_database(name: str) -> bool:
    return name.lower() in _DIALECTS


def load() -> None:
    """Import sqlglot now, so that the forks of this process need not each do it."""
    _tokenizer("postgres")


def masked(
    text: str, dialects: tuple[str, ...], *, is_expression: bool = False, also: Sequence[Span] = ()
) -> str | None:
    """The text without its literals and comments, or None if it cannot be read safely.

    A token that lies in one of the spans of `also` counts as a literal.
    """
    if len(text) > MAX_CHARACTERS:
        return None
    if not _DEPENDS_ON_DIALECT.search(text):
        dialects = ("postgres",)
    if "athena" in dialects:
        dialects = tuple({*dialects, "hive" if _OF_HIVE.match(text) else "trino"} - {"athena"})
    # What stands in double quotes is a name in some dialects, and a string in others.
    quotes_strings = len(dialects) > 1 or "sqlite" in dialects or "QUOTED_IDENTIFIER" in text.upper()
    try:
        readings = {_rewritten(text, dialect, quotes_strings, also) for dialect in dialects}
    except _UnsafeError:
        return None
    if len(readings) > 1:
        return None
    (result,) = readings
    if _NO_SQL.search(result) or not (is_expression or _VERB.match(result)):
        return None
    return result


def _rewritten(text: str, dialect: str, quotes_strings: bool, also: Sequence[Span]) -> str:
    tokens = list(_tokens(text, dialect))
    values = _passwords(tokens) | _properties(tokens, dialect) | _settings(tokens, dialect)
    if also:
        covered = {place for span in also for place in range(*span)}
        values.update(n for n, each in enumerate(tokens) if covered.intersection(range(each.start, each.end)))
    parts: list[str] = []
    done = 0
    for number, token in enumerate(tokens):
        is_literal = number in values or _is_literal(token, text, dialect, quotes_strings)
        if number and token.start == done:
            previous = tokens[number - 1]
            if _is_string(previous) and token.text[0].isalnum():
                raise _UnsafeError  # a quote that was taken for an end was a start
            if (
                parts[-1] == _LITERAL
                and not _is_string(previous)
                and (is_literal or token.type in _IN_NUMBER)
            ):
                done = token.end  # the rest of a number, as in 1_000 or $1.50
                continue
            if is_literal and _starts_literal(previous, token):
                parts.pop()
        parts += [_space_for(text[done : token.start]), _LITERAL if is_literal else token.text]
        done = token.end
    return "".join(parts).strip()


def _is_string(token: _Token) -> bool:
    return token.type.endswith("STRING") and token.text.endswith(("'", '"', "$"))


def _is_literal(token: _Token, text: str, dialect: str, quotes_strings: bool) -> bool:
    if token.text.startswith('"') and _is_qualified(token, text):
        return False
    if token.type.endswith("STRING") or token.type == "URI_START":
        return True
    if token.text.startswith('"'):
        return quotes_strings
    if dialect == "tsql" and token.text.startswith("$"):
        return token.text[1:2].isdigit()  # an amount of money
    if token.text[0] != "$" and unicodedata.category(token.text[0]) == "Sc":  # the sign of a currency
        return bool(_AMOUNT.match(token.text, 1))
    if not token.text[0].isdecimal():
        if "'" in token.text and token.type != "IDENTIFIER":
            raise _UnsafeError
        return False
    before, after = text[token.start - 1 : token.start], text[token.end : token.end + 1]
    is_placeholder = before == "$" and dialect != "tsql"
    is_in_project_name = (
        before == "-" and token.text.endswith(".") and after.isalpha()
    )  # my-project-123.sales
    return not (is_placeholder or is_in_project_name)


def _is_qualified(token: _Token, text: str) -> bool:
    """Whether a dot joins it to a name, as in "db"."pay". That makes it a name in every dialect."""
    return bool(
        _AFTER_NAME.search(text, max(token.start - 2, 0), token.start) or _BEFORE_NAME.match(text, token.end)
    )


def _starts_literal(previous: _Token, literal: _Token) -> bool:
    """Whether a token is the first part of the literal that follows it, as in E'a' or .5."""
    if previous.text.upper() in ("Q", "NQ") and _is_string(literal):
        raise _UnsafeError  # Oracle's quotes, in a tokenizer that does not know them
    if previous.type in ("VAR", "INTRODUCER"):
        return bool(_PREFIX.fullmatch(previous.text))
    return previous.text == "." and literal.type == "NUMBER"


def _space_for(gap: str) -> str:
    """The spaces to write for the gap between two tokens, which may hold comments."""
    if not gap or gap.isspace():
        return gap
    if "\n" not in gap:
        return " "
    last_line = gap.rpartition("\n")[2]
    return "\n" + last_line[: len(last_line) - len(last_line.lstrip(" \t"))]


def _passwords(tokens: list[_Token]) -> set[int]:
    """The numbers of the tokens that make up a password."""
    found: set[int] = set()
    words: list[str] = []
    for number, token in enumerate(tokens):
        if token.text == ";":
            words = []
        elif number - 1 in found and token.start == tokens[number - 1].end and token.text not in ",)":
            found.add(number)
        elif token.text != "=" and _expects_password(words) and token.text.upper() not in _NO_PASSWORD:
            found.add(number)
            words.append(_LITERAL)
        else:
            words.append(token.text.upper())
    return found


def _properties(tokens: list[_Token], dialect: str) -> set[int]:
    """The numbers of the tokens in double quotes that are a comment or, for Snowflake, an option's value."""
    found: set[int] = set()
    before, is_definition = ["", ";"], False
    for number, token in enumerate(tokens):
        word = token.text.upper()
        if before[-1] == ";":
            is_definition = word in ("CREATE", "ALTER", "COMMENT", "COPY")
        elif word == "SELECT":
            is_definition = False
        is_value = before[-1] in ("COMMENT", "IS") or before == ["COMMENT", "="]
        is_option = dialect == "snowflake" and before[-1] == "="
        if is_definition and word.startswith('"') and (is_value or is_option):
            found.add(number)
        before = [before[-1], word]
    return found


def _settings(tokens: list[_Token], dialect: str) -> set[int]:
    """The numbers of the tokens after `SET key =`, where Hive and Spark take any text without quotes."""
    found: set[int] = set()
    verb, is_value = "", False
    for number, token in enumerate(tokens if dialect in ("hive", "spark", "databricks") else ()):
        if token.text == ";":
            verb, is_value = "", False
        elif is_value:
            found.add(number)
        else:
            verb = verb or token.text.upper()
            is_value = verb == "SET" and token.text == "="
    return found


def _expects_password(words: list[str]) -> bool:
    is_about_account = not _ACCOUNTS.isdisjoint(words[:5]) and words[0] in ("CREATE", "ALTER", "GRANT")
    return (
        is_about_account and "TABLE" not in words[:5] and bool(_BEFORE_PASSWORD.search(" ".join(words[-3:])))
    )


def _tokens(text: str, name: str) -> Iterator[_Token]:
    tokenizer, dialect = _tokenizer(name)
    try:
        tokens = tokenizer(dialect=dialect).tokenize(text)
    except Exception:  # its message quotes the text
        raise _UnsafeError from None
    done = 0
    for token in tokens:
        kind, written = token.token_type.name, text[token.start : token.end + 1]
        if kind == "HINT" or token.start < done:  # a comment, or a cast that the tokenizer has made up
            continue
        if " " in token.text and kind != "IDENTIFIER" and not kind.endswith("STRING"):
            written = _keyword(written, token.text)
        done = token.end + 1
        if kind == "URI_START" and (uri := _BARE_URI.match(text, token.start)):
            done = max(done, uri.end())  # some releases end the token after the scheme
        yield _Token(kind, token.start, done, written)


def _keyword(written: str, plain: str) -> str:
    return written if written.upper().split() == plain.upper().split() else plain


@cache
def _tokenizer(name: str) -> tuple[type[Tokenizer], Dialect]:
    from sqlglot.dialects.dialect import Dialect  # slow, and few policies need it

    dialect = Dialect.get_or_raise(name)
    # sqlglot would make one string of all that follows a verb such as CALL or SHOW.
    return type("Tokenizer", (dialect.tokenizer_class,), {"COMMANDS": set()}), dialect
