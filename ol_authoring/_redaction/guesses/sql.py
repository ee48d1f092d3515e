"""Guesses whether text holds SQL. The guess is loose, as a wrong yes costs little and a wrong no leaks."""

from __future__ import annotations

import re

from ol_authoring._fields import listed

_NAME = r"""[\w"`\[\].{}$%@#:-]{1,200}"""
_OBJECT = (
    r"(?:(?:or\s+(?:replace|alter)|temp|temporary|transient|global|local|unique|unlogged|materialized"
    r"|external|secure|virtual|foreign|clustered|nonclustered)\s+){0,4}"
    r"(?:table|view|schema|database|index|user|role|login|function|procedure|trigger|sequence|stage|server"
    r"|secret|extension|policy|warehouse)"
)
_STATEMENT = re.compile(
    rf"""
    # How statements start, unless the word before or after makes English of it.
      \b(?<!\bto\ )(?<!\bnot\ )(?<!please\ )(?<!import\ )(?<!def\ )(?<!\.)
      (?: select | delete\s+from | load\s+data | comment\s+on | (?:inner|left|right|cross)\s+join
        | (?:insert|merge|replace|upsert|copy)\s+(?:\w+\s+){{0,2}}(?:into|overwrite)
        | (?:create|alter|drop|truncate|refresh|analyze|vacuum|optimize|lock|repair)\s+{_OBJECT}
      )\s+(?!(?:the|an|this|that|these|those|your|my|our|its|their|each|any|one|which|for|of|in|with)\b)[^\s=]
    # What is SQL in any sentence.
    | (?<![.\w])(?:select\s*[*']|values\s*\(|identified\s+by\b|password\s+')
    | \bupdate\s+{_NAME}\s+(?:\w+\s+){{0,2}}set\b
    | \bset\s+(?:(?:session|local|global)\s+)?{_NAME}\s*(?:=|\bto\s+')
    | \bwhere\s+{_NAME}\s*(?:[=<>!]|\s(?:like|in|is|between)\s+(?:['(\d]|not\b|null\b))
    | \b(?:grant|revoke)\s+(?:all|select|insert|update|delete|usage|execute)\b
    | \bcopy\s+{_NAME}\s*(?:\([^)]{{0,1000}}\)\s*)?(?:from|to)\s+(?:'|std|program)
    | \b(?:call\s+{_NAME}\(|unload\s*\(|pragma\s+\w+\s*[=(]|attach\s+database\s+')
    | \bexec(?:ute)?\s+(?:immediate\b|{_NAME}\s+[@'])
    # Statements of a word or two, which only capitals tell from other text.
    | \b(?-i:SELECT|INSERT|UPDATE|DELETE|MERGE|CREATE|ALTER|DROP|TRUNCATE|GRANT|REVOKE|CALL|EXEC|EXECUTE|COPY
        |UNLOAD|VACUUM|ANALYZE|OPTIMIZE|EXPLAIN|DESCRIBE|SHOW|USE|DECLARE|BEGIN|DO|PRAGMA|REFRESH|WHERE)[\s(]
    # What runs SQL, whatever that looks like.
    | \.(?:execute|executemany|executescript|get_records|get_first|get_df|get_pandas_df|copy_expert|sql)\(
    | \bread_sql|hook\b[^\n]{{0,80}}?\.run\(|\b(?:sql|query|statement)\s*\+?=\s*[frb(\s]{{0,40}}["']
    | (?<![.\w])(?:psql|mysql|sqlite3|snowsql|sqlcmd|sqlplus|beeline|duckdb|trino|spark-sql|clickhouse-client)
      [ \t]+[^\s.,=]
    | \bbq\s+query\b
    """,
    re.IGNORECASE | re.VERBOSE,
)
#: Between the parts of a statement that code writes as several strings.
_JOINT = re.compile(r"""["']\s{0,200}\+?\s{0,200}[fFrR]{0,2}["']""")


def may_hold(text: str) -> bool:
    text = listed.with_spaces_for_escapes(text)
    return any(map(_STATEMENT.search, {text, _JOINT.sub("", text)}))
