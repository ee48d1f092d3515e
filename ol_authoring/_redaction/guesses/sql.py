"""Guesses whether text holds SQL: loosely for code and arguments, and carefully for prose."""

from __future__ import annotations

import re

_NAME = r"""[\w"`\[\].{}$%@#:-]{1,200}"""
_OBJECT = (
    r"(?:(?:or\s+(?:replace|alter)|temp|temporary|transient|global|local|unique|unlogged|materialized"
    r"|external|secure|virtual|foreign|clustered|nonclustered)\s+){0,4}"
    r"(?:table|view|schema|database|index|user|role|login|function|procedure|trigger|sequence|stage|server"
    r"|secret|extension|policy|warehouse)"
)
#: Words that follow "from" or "table" in English, and never in SQL.
_ENGLISH = (
    r"(?:the|an|this|that|these|those|your|my|our|its|their|each|any|which|for|of|in|on|to|with|is|was|and"
    r"|failed|because)\b"
)
#: How statements start. Each is also English with another word after it.
_OPENING = re.compile(
    rf"""\b(?:
      select\s*(?:[*'(]|/\*|--)
    | select\s+(?:\d+\s*(?:[;,]|$|as\b)|{_NAME}\()
    | select\s+(?!{_ENGLISH})(?=[^;]{{0,1000}}?\bfrom\s+(?!{_ENGLISH})\S)
    | (?:insert|merge|replace|upsert|copy)\s+(?:(?:or\s+)?(?:ignore|replace)\s+)?(?:into|overwrite)
      \s+(?!{_ENGLISH})
    | update\s+{_NAME}\s+(?:(?:as\s+)?\w+\s+)?set\s+{_NAME}\s*=
    | delete\s+from\s+(?!{_ENGLISH})
    | with\s+(?:recursive\s+)?{_NAME}\s+as\s*\(
    | (?:create|alter|drop|truncate)\s+{_OBJECT}\s+(?!{_ENGLISH})[\w"`\['{{]
    | copy\s+{_NAME}\s*(?:\([^)]{{0,1000}}\)\s*)?(?:from|to)\s+(?:'|std|program)
    | (?:grant|revoke)\s+(?:all|select|insert|update|delete|usage|execute)\b[^.;]{{0,100}}?\bon\b
    | set\s+(?:(?:session|local|global)\s+)?{_NAME}\s*(?:=|\bto\b)\s*'
    | (?:call\s+{_NAME}\(|unload\s*\(|pragma\s+\w+\s*[=(]|attach\s+database\s+')
    )""",
    re.IGNORECASE | re.VERBOSE,
)
#: Before an opening, these make a sentence of it: "could not create index idx".
_SPEAKING = re.compile(
    r"(?:\b(?:to|not|cannot|can|could|will|would|must|should|may|please|we|you|they|and|or|then)|n't)\s+$",
    re.IGNORECASE,
)
#: After an opening, these are SQL whatever came before.
_CLAUSE = re.compile(
    r"\bwhere\s+\S+\s*(?:[=<>]|(?:like|in|is|between)\b)|=\s*'|\bvalues\s*\(|\*\s*from\b|::"
    r"|\bpassword\s+'|\bidentified\s+by\b|\bas\s+select\b|\b(?:group|order)\s+by\b|^\w+\s*'|\bfrom\s+\w+[._]\w",
    re.IGNORECASE,
)
_WINDOW = 300

_LOOSE = re.compile(
    rf"""
      (?<![.\w])(?<!import\ )(?<!def\ )select\s+[^\s=]
    | \b(?:insert|merge|replace|upsert|copy)\s+(?:\w+\s+){{0,2}}(?:into|overwrite)\b
    | \bupdate\s+{_NAME}\s+(?:\w+\s+){{0,2}}set\b
    | \b(?:delete\s+from|load\s+data|comment\s+on|identified\s+by|(?:inner|left|right|cross)\s+join)\b
    | \b(?:create|alter|drop|truncate|refresh|analyze|vacuum|optimize|lock|repair)\s+{_OBJECT}\b
    | \bset\s+(?:(?:session|local|global)\s+)?{_NAME}\s*(?:=|\bto\s)
    | \bwhere\s+{_NAME}\s*(?:[=<>!]|\s(?:like|in|is|between)\b)
    | (?<![.\w])values\s*\(
    | \bexec(?:ute)?\s+(?:immediate\b|{_NAME}\s+[@'])
    # What runs SQL, whatever that looks like.
    | \.(?:execute|executemany|executescript|get_records|get_first|get_df|get_pandas_df|copy_expert|sql)\(
    | \bread_sql|hook\b[^\n]{{0,80}}?\.run\(|\b(?:sql|query|statement)\s*\+?=\s*[frb(\s]{{0,40}}["']
    | (?<![.\w])(?:psql|mysql|sqlite3|snowsql|sqlcmd|sqlplus|beeline|duckdb|trino|spark-sql|clickhouse-client)
      [ \t]+[^\s.,=]
    | \bbq\s+query\b
    """,
    re.IGNORECASE | re.VERBOSE,
)
#: Statements of a word or two, which only capitals tell from other text.
_SHOUTED = re.compile(
    r"\b(?:SELECT|INSERT|UPDATE|DELETE|MERGE|CREATE|ALTER|DROP|TRUNCATE|GRANT|REVOKE|CALL|EXEC|EXECUTE|COPY"
    r"|UNLOAD|VACUUM|ANALYZE|OPTIMIZE|EXPLAIN|DESCRIBE|SHOW|USE|DECLARE|BEGIN|DO|PRAGMA|REFRESH|WHERE)\s+\S"
)
_BREAK = re.compile(r"\\[nrt]")
#: Between the parts of a statement that code writes as several strings.
_JOINT = re.compile(r"""["']\s{0,200}\+?\s{0,200}[fFrR]{0,2}["']""")

#: Words of SQL that a table can be called too.
KEYWORDS = frozenset(
    {
        *("all", "and", "as", "between", "by", "case", "check", "column", "create", "cross", "default"),
        *("delete", "distinct", "drop", "else", "end", "from", "full", "grant", "group", "having", "in"),
        *("inner", "insert", "into", "is", "join", "left", "like", "limit", "not", "null", "offset", "on"),
        *("or", "order", "over", "partition", "primary", "references", "right", "select", "set", "table"),
        *("then", "union", "update", "using", "values", "when", "where", "window", "with"),
        *("count", "date", "index", "key", "rank", "role", "time", "timestamp", "transaction", "user"),
    }
)
_BEFORE_TABLE = re.compile(
    r"\b(?:from|join|into|update|table|exists|truncate|on)\s+$|[/.]$|,\s*$", re.IGNORECASE
)
_CLOSING = {'"': '"', "'": "'", "`": "`", "[": "]"}


def can_be_keyword(word: re.Match[str]) -> bool:
    """Whether a word is one of SQL's, and stands neither in quotes nor where a table would."""
    text, start, end = word.string, *word.span()
    if word[0].lower() not in KEYWORDS:
        return False
    if before := _BEFORE_TABLE.search(text, max(start - 40, 0), start):
        return before[0].startswith(",") and text[end : end + 1] == "("  # a function in a list
    closing = _CLOSING.get(text[max(start - 1, 0) : start])
    return not (closing and text[end : end + 2].lstrip("\\").startswith(closing))


def may_hold(text: str) -> bool:
    """For source and arguments, where a wrong yes costs little and a wrong no leaks."""
    if " " not in text and "\n" not in text and "(" not in text and "\\" not in text:
        return False
    text = _BREAK.sub(" ", text)
    if _LOOSE.search(text) or _SHOUTED.search(text) or holds_statement(text):
        return True
    joined = _JOINT.sub("", text)
    return joined != text and bool(_LOOSE.search(joined))


def holds_statement(text: str) -> bool:
    """For errors and docs, whose English must stay."""
    text = _BREAK.sub(" ", text)
    return any(_is_statement(text, opening) for opening in _OPENING.finditer(text))


def _is_statement(text: str, opening: re.Match[str]) -> bool:
    start = opening.start()
    verb = opening[0][:3]
    if verb.isupper() or _CLAUSE.search(text[start : start + _WINDOW]):
        return True
    return verb.islower() and not _SPEAKING.search(text, max(start - 20, 0), start)
