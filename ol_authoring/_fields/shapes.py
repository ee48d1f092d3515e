"""The shapes of text in events: names, times, schedules, URIs, and lists that `str()` has written."""

import ast
import re
from collections.abc import Callable

_PART = r"""(?:[\w$#@](?:[\w$#@]|-(?!-))*|"[^"]+"|`[^`]+`|\[[^\]]+\])"""
_NAME = re.compile(rf"/?(?:{_PART}(?:[.:/]{{1,3}}| ))*{_PART}/?")
#: With these, mere words and numbers make an expression.
_CLAUSE = re.compile(r" (?:where|when|between|like|join|limit) |^select ", re.IGNORECASE)
_IDS = re.compile(r"[\w.-]*|\[(?:'[\w.-]+'(?:, )?)*\]")
_TIME = re.compile(r"[\d\s:.,+TZ\[\]'-]*(?:UTC)?")
_TIME_FORMAT = re.compile(r"(?:%-?[A-Za-z]|[^\w%]|[_TWQZ])*")
_RUN_ID = re.compile(
    r"(?:manual|scheduled|backfill|(?:asset|dataset|operator)_triggered|asset_materialization)"
    r"__\d{4}-\d\d-\d\dT[\d:.]{8,15}(?:[+-]\d\d:\d\d)?(?:__?[A-Za-z0-9]{8})?"
)
_LETTERS = re.compile(r"[^\W\d_]+")
#: The words of cron, of Python's durations, and of the summaries that Airflow's timetables give.
_OF_SCHEDULES = re.compile(
    r"""
      jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mon|tue|wed|thu|fri|sat|sun|[hlrw]|lw
    | once|continuous|hourly|daily|midnight|weekly|monthly|quarterly|yearly|annually
    | relativedelta|(?:year|month|week|day|leapday|weekday|hour|minute|second|microsecond)s?
    | mo|tu|we|th|fr|sa|su|duration
    | none|no|events|asset|dataset|partitioned|partitionedatruntime|or|and
    """,
    re.IGNORECASE | re.VERBOSE,
)
#: A timetable that gives no summary is called by its class.
_TIMETABLE = re.compile(r"[A-Z][A-Za-z]*Timetable")

_SIGNS = re.compile(r"\W+", re.ASCII)
_FIRST_WORD = re.compile(r"\w*")


def is_name(text: str) -> bool:
    """Such as `hr.pay`, `"Net pay"` or `no negative pay`, and not `lower(name)`."""
    return not text or bool(_NAME.fullmatch(text) and not _CLAUSE.search(text))


def is_ids(text: str) -> bool:
    """One id of a DAG, a task or a group, or a list of them that the provider has turned into text."""
    return bool(_IDS.fullmatch(text))


def is_time(text: str) -> bool:
    return bool(_TIME.fullmatch(text))


def is_time_format(text: str) -> bool:
    return bool(_TIME_FORMAT.fullmatch(text))


def is_generated_run_id(text: str) -> bool:
    return bool(_RUN_ID.fullmatch(text))


def is_schedule(text: str) -> bool:
    return all(_OF_SCHEDULES.fullmatch(word) or _TIMETABLE.fullmatch(word) for word in _LETTERS.findall(text))


def values_in_type(text: str) -> list[tuple[int, int]]:
    """A column's type can quote an enum's values, a default or a comment. Its name is then its first word."""
    if "'" not in text and '"' not in text:
        return []
    word = _FIRST_WORD.match(text)
    assert word  # it matches the empty string
    return [(word.end(), len(text))]


def is_named_after_arguments(assertion: object) -> bool:
    """dbt names a test `<type>_<model>_<column>`, and adds its other arguments, such as accepted values."""
    name, sort, column = (_text(assertion, key) for key in ("name", "assertion", "column"))
    if not sort or f"_{sort.rpartition('.')[2]}_" not in f"_{name}":
        return False
    if not column or not is_name(column):
        return True
    ending = _SIGNS.sub("_", column)
    return not name.endswith(f"_{ending}") or name.endswith(f"__{column}")


def has(key: str, *texts: str) -> Callable[[object], bool]:
    """Tells whether an object has one of these texts under a key."""
    return lambda node: _text(node, key) in texts


def _text(node: object, key: str) -> str:
    found = node.get(key) if isinstance(node, dict) else getattr(node, key, None)
    return found if isinstance(found, str) else ""


Span = tuple[int, int]

_SIGN_OF_VALUES = re.compile(r"[@?#=]")
_SCHEME = re.compile(r"[^@?#]*?://|(?P<oracle>jdbc:oracle:\w+:)|jdbc:\w+:|", re.IGNORECASE)
_KEY = r"[\w .-]{1,80}="

#: A user up to the sign before its password. A colon before a port is no such sign.
_USER = re.compile(rf"[^/:?#\[=]*:(?!\d+(?:[/?#]|[;,]{_KEY}))")
#: Without a scheme, Oracle's `user/password@db` is a login too. So is `user:1234/x@db`.
_USER_OF_NAMESPACE = re.compile(r"[^/:?#=]*[:/]")
#: A dataset's name can be a file such as `img/logo@2x.png`, so there a port or `//` must tell.
_USER_OF_NAME = re.compile(r"[^/:?#=]*:|[\w$]+/(?=[^/@]*@(?:[\w.-]+:\d|//|\())")
#: No user has so long a name.
_TOKEN = re.compile(r"(?:(?<=http://)|(?<=https://))[^/?#@]{20,}@")
#: A connection of Airflow's that has no host, as in `azure://app:password?tenantId=t`.
_PASSWORD_WITHOUT_HOST = re.compile(r"(?<=://)[^/:?#@\[]+(:)(?![\d:]|None\b)[^/?#@]+/?\?")

_QUERY_OR_PROPERTIES = re.compile(rf"[?#]|[; ]{_KEY}")
#: Each driver has its own sign before the properties.
_OF_JDBC = re.compile(rf"[?#]|[;:/,( ]\(?{_KEY}")
#: A connection string in the place of a host, unless it starts with the host.
_PROPERTY_FIRST = re.compile(rf"(?!(?:host|server|data source)=){_KEY}", re.IGNORECASE)


def values_in_uri(uri: str, *, is_dataset_name: bool = False) -> list[Span]:
    """Where a login with a password stands, and then where the query, the fragment or properties do.

    People leave an @, a slash or a # in a password unescaped. So a login reaches to the last @, and what
    follows the name is looked for from the first. Where the two overlap, nothing is left of the name.
    """
    if not _SIGN_OF_VALUES.search(uri):
        return []
    scheme = _SCHEME.match(uri)
    assert scheme  # it matches the empty string
    start = scheme.end()
    can_be_partition = is_dataset_name and not start and ";" not in uri  # as `dt=2026-01-01/part-0` is
    if not can_be_partition and _PROPERTY_FIRST.match(uri, start):
        return [(start, len(uri))]

    user = _USER_OF_NAME if is_dataset_name else _USER_OF_NAMESPACE
    login = (_USER if start and not scheme["oracle"] else user).match(uri, start)
    spans = []
    if login and "@" in uri[login.end() :]:
        spans.append((start, uri.rindex("@") + (not scheme["oracle"])))  # Oracle's URL needs its @
        start = uri.index("@", login.end())
    elif token := _TOKEN.match(uri, start):
        spans.append(token.span())
    elif password := _PASSWORD_WITHOUT_HOST.match(uri, start):
        return [(password.start(1), password.end() - 1), (password.end() - 1, len(uri))]

    ending = _OF_JDBC if uri[:5].lower() == "jdbc:" else _QUERY_OR_PROPERTIES
    if found := ending.search(uri, start):
        spans.append((found.start(), len(uri)))
    return spans


def values_in_name(name: str) -> list[Span]:
    return values_in_uri(name, is_dataset_name=True)


def bare_uri(uri: str, *, is_dataset_name: bool = False) -> str:
    """A URI without its values."""
    for start, end in reversed(values_in_uri(uri, is_dataset_name=is_dataset_name)):
        uri = uri[:start] + uri[end:]
    return uri


_STRING_OR_REPR = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|(<[^<>]*>)""")
_ESCAPE = re.compile(r"\\[nrt]")


class _Repr(str):
    """An object that is no literal, as the list showed it."""

    def __repr__(self) -> str:
        return str(self)


def parse_list(text: str) -> list[object] | None:
    """The items, of which `str()` makes such a text again. None if it is no list."""
    if text == "[]":
        return []
    if "<" in text:
        text = _STRING_OR_REPR.sub(lambda found: repr(found[1]) if found[1] else found[0], text)
    try:
        value = _literal_value(ast.parse(text, mode="eval").body)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    return value if isinstance(value, list) else None


def with_spaces_for_escapes(text: str) -> str:
    """In such a text a line break or a tab is an escape, whose letter is joined to the next word."""
    return _ESCAPE.sub(" ", text)


def _literal_value(node: ast.expr) -> object:
    if isinstance(node, ast.Constant):
        return node.value
    if isinstance(node, ast.List):
        return [_literal_value(item) for item in node.elts]
    if isinstance(node, ast.Dict):
        pairs = zip(node.keys, node.values, strict=True)
        return {key.value: _literal_value(value) for key, value in pairs if isinstance(key, ast.Constant)}
    return _Repr(ast.unparse(node))
