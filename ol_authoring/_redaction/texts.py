"""What becomes of one text: it goes whole if it may hold what is withheld, and otherwise masks edit it.

The guesses at SQL, commands and errors are loose, as a wrong yes costs little and a wrong no leaks.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from ol_authoring._core.caching import cached_property
from ol_authoring._fields import kinds, shapes
from ol_authoring._fields.field import LINEAGE, REDACTED, Field
from ol_authoring._fields.kinds import Kinds
from ol_authoring._fields.paths import Trail
from ol_authoring._redaction import sql_literals, tree
from ol_authoring._redaction.datasets import ExcludedDatasets
from ol_authoring._redaction.facts import MARK, Facts, databases_in
from ol_authoring._redaction.masks import Masks, edited, spellings
from ol_authoring._redaction.plan import Plan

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


def _may_hold_sql(text: str) -> bool:
    text = shapes.with_spaces_for_escapes(text)
    return any(map(_STATEMENT.search, {text, _JOINT.sub("", text)}))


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
#: Python's message for one that failed quotes its command.
_OF_SUBPROCESS = re.compile(
    r"""CalledProcessError|TimeoutExpired|[/\\]subprocess\.py\""""
    r"|' (?:returned non-zero exit status|died with|timed out after) "
)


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


class Position(NamedTuple):
    #: What is left of the paths of `include_only`, and of those of `exclude_fields`.
    included: Trail
    excluded: Trail
    #: The kinds that the field has beyond its entry's: those of the keys on the way.
    kinds: Kinds = frozenset()
    #: Whether it stands in the DAG's code.
    is_code: bool = False
    #: In one of a task's template fields, what the code has in this place.
    template: object = None
    #: True inside a withheld field that we enter only because `include_only` names a path below it.
    is_barred: bool = False
    #: Whether its key, or the operator, says that it holds statements of SQL.
    is_statement: bool = False

    def into(self, key: str) -> Position:
        if not (self.included or self.excluded or self.template is not None):
            return self
        template = self.template.get(key) if isinstance(self.template, dict) else self.template
        return self._replace(
            included=self.included.into(key), excluded=self.excluded.into(key), template=template
        )

    def also_of(self, kinds: Kinds) -> Position:
        if not kinds:
            return self
        return self._replace(kinds=self.kinds | kinds)

    def holds_statement(self, value: object, field: Field) -> bool:
        """Whether a value of the kind `sql` can be masked. Any other, such as parameters or a plan, goes."""
        if not self.is_statement and field.role not in ("statement", "expression"):
            return False
        if isinstance(value, tree.SEQUENCES):
            return all(isinstance(item, str) for item in value)
        return isinstance(value, str) or bool(field.parts)


#: A shorter command, such as `true`, is a word that any text may have.
_TELLING_LENGTH = 8
#: With more commands than this, every text counts as holding one. That keeps the search linear.
_MAX_COMMANDS = 100
#: dag-factory puts the whole definition of a DAG into its doc, with every command and statement.
_YAML_BLOCK = "```yaml"
#: In a list of dicts that the provider has turned into text.
_LISTED_KEY = re.compile(r"'(\w+)'(?=[:,])")
#: A word that can be a task's id, with what shows that it is used as one.
_ID = re.compile(r"""(['"`]|\b(?:task|group)(?:[ _]?id)?s?[ :=]{1,3})?(\w(?:[\w.-]*\w)?)""", re.IGNORECASE)


class Texts:
    """Judges the texts of one event. What it knows of that event is from the event as it came."""

    def __init__(
        self, event: object, plan: Plan, facts: Facts, excluded: ExcludedDatasets, masks: Masks
    ) -> None:
        self._event = event
        self._plan = plan
        self._facts = facts
        self._excluded = excluded
        self._masks = masks
        #: An event has one statement in several fields.
        self._statements: dict[tuple[str, bool], str | None] = {}
        self.withholds_conf = facts.has_conf and "conf" in plan.withheld

    def sent(self, text: str, field: Field, at: Position) -> str | None:
        if field.role == "ids" and (hidden := self._plan.hidden.ids):
            ids = shapes.parse_list(text) if text.startswith("[") else None
            if ids is not None:
                return str([each for each in ids if str(each) not in hidden])
            return None if text in hidden else text
        if field.text != "fixed" and self._may_hold_withheld(text, field, at):
            return self._frames_of(text) if field.role == "trace" else None
        if self._plan.masks_sql and at.holds_statement(text, field) and text != REDACTED:
            if (key := (text, field.role == "expression")) not in self._statements:
                self._statements[key] = self._without_literals(*key)
            return self._statements[key]
        withheld = self._plan.denied if at.included.has_arrived else self._plan.withheld
        return self._masks.masked_field(text, field, withholds_values="values" in withheld)

    def may_hold_conf(self, field: Field, at: Position) -> bool:
        """Whether a value is made at run time, in a run whose conf is withheld."""
        if not self.withholds_conf or at.is_code:
            return False
        is_rendered = at.template is not None and field.kinds != LINEAGE.kinds
        return (is_rendered or field.text in ("run", "copy")) and "conf" in self._withheld_in(field, at)

    def names_withheld(self, text: str) -> bool:
        """Whether a text names the mark, an excluded dataset or a hidden task. An id can also be a word."""
        if MARK in text:
            return True
        dag_id, hidden, _ = self._plan.hidden
        for is_called_id, word in _ID.findall(text) if hidden else ():
            is_hidden = word in hidden or word.removeprefix(f"{dag_id}.") in hidden
            if is_hidden and (is_called_id or word == text or not word.isalpha()):
                return True
        # Without extraction, any text may name a dataset that the task would have reported.
        return bool(self._plan.datasets) and (
            self._facts.lacks_extraction or self._excluded.is_named_in(text)
        )

    def _withheld_in(self, field: Field, at: Position) -> Kinds:
        """The kinds that a text must not hold. A path of `include_only` lets only its field's own out."""
        withheld = self._plan.withheld
        if at.included:
            withheld = withheld - field.kinds - at.kinds
        if self._plan.masks_sql and not at.holds_statement("", field):
            return withheld | {"sql"}
        return withheld

    def _may_hold_withheld(self, text: str, field: Field, at: Position) -> bool:
        if self.names_withheld(text) or (field.role == "trace" and self.may_hold_conf(field, at)):
            return True
        if field.text == "names":
            return False
        if field.role == "document" and self._excluded.found_any:  # it can name a table in parts
            return True
        withheld = self._withheld_in(field, at)
        if text.startswith("[") and any(withheld & kinds.named(key) for key in _LISTED_KEY.findall(text)):
            return True
        is_error = field.role in ("message", "trace") or "errors" in at.kinds
        if "sql" in withheld and ((is_error and self._has_sql) or _YAML_BLOCK in text or _may_hold_sql(text)):
            return True
        return "source" in withheld and ((is_error and self._has_failed_subprocess) or self._has_source(text))

    def _has_source(self, text: str) -> bool:
        if len(self._facts.commands) > _MAX_COMMANDS or _YAML_BLOCK in text:
            return True
        if 'File "' in text and _FRAME_WITH_CODE.search(text):
            return True
        return any(command in text for command in self._commands) or bool(_OF_SUBPROCESS.search(text))

    def _frames_of(self, trace: str) -> str | None:
        cuts = list(all_but_frames(trace))
        frames = edited(trace, cuts)
        if not frames or self.names_withheld(frames):
            return None
        return edited(trace, [*cuts, *(found.edit for found in self._masks.find(trace))])

    def _without_literals(self, text: str, is_expression: bool) -> str | None:
        """A statement without its literals and what other masks find, or None if that is not safe."""
        masked = partial(sql_literals.masked, dialects=self._dialects, is_expression=is_expression)
        spans = [(found.start, found.end) for found in self._masks.find(text)]
        if text.startswith("[") and (items := shapes.parse_list(text)) is not None:
            results = [masked(str(item)) for item in items]
            return None if spans or None in results else str(results)  # the spans have no place in an item
        result = masked(text)  # on its own first, as a span could hide what makes the text unsafe
        return masked(text, also=spans) if result and spans else result

    @cached_property
    def _dialects(self) -> tuple[str, ...]:
        named = tree.text_at(self._event, "job", "facets", "sql", "dialect")
        return sql_literals.dialects_of(
            [named] if named else [*self._facts.databases, *databases_in(self._event)]
        )

    @cached_property
    def _errors(self) -> list[str]:
        return list(tree.texts_in(tree.get(self._event, "run", "facets", "errorMessage")))

    @cached_property
    def _has_sql(self) -> bool:
        """Whether the task has or ran SQL, which its errors can quote in any way."""
        facets = (("job", "facets", "sql"), ("run", "facets", "externalQuery"))
        if self._facts.has_sql or any(tree.is_object(tree.get(self._event, *path)) for path in facets):
            return True
        return self._facts.lacks_extraction or any(map(_OF_DATABASE.search, self._errors))

    @cached_property
    def _has_failed_subprocess(self) -> bool:
        return any(map(_OF_SUBPROCESS.search, self._errors))

    @cached_property
    def _commands(self) -> set[str]:
        commands = (command.strip() for command in self._facts.commands)
        return {form for each in commands if len(each) >= _TELLING_LENGTH for form in spellings(each)}
