"""Finds secrets in text, by their keys and their shapes. It starts from the names that Airflow hides.

Every search takes a time in proportion to the text. Repeats are bounded, or cannot fail after their run.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from ol_authoring._core.patterns import Span
from ol_authoring._fields.field import REDACTED

#: What any supported Airflow hides by default, wherever it stands in a key. A test compares the two lists.
_OF_AIRFLOW = re.compile(
    r"pass(?:word|wd|phrase)|secret|token|bearer|authorization|auth_header|api_?key|keyfile_dict"
    r"|(?:access|private|service)_key|service_account|connection_string|dsn|prox(?:y|ies)|webhook_url"
)
#: What Airflow hides from 3.4 on, where it is a whole key or a connection's `extra__<type>__<key>`.
_WHOLE_OF_AIRFLOW = re.compile(
    r"(?:app|routing|write) key|certificate|credential|keytab|kube config|oauth|thumbprint"
)
#: Our own additions, among a key's words.
_OURS = re.compile(
    r"(?:credentials?|\bpwd)(?: value| string)?$|[a-z] (?:pass|pw)$|\b(?:db|ftp|smtp) pass\b"
    r"|\bcookies?$|^j?sessionid$|^sshpass$"
    r"|(?:access|private|account|encryption|signing|license|ssh|fernet|openai|stripe|symmetric) ?key\b"
)
#: Every key that those three find has one of these in it.
_HINTS = (
    *("pass", "pw", "secret", "token", "key", "credential", "auth", "bearer", "service", "connection"),
    *("dsn", "prox", "webhook", "cookie", "sessionid", "certificate", "kube", "thumbprint"),
)
#: The keys that are harmless although they have such a name in them.
_HARMLESS = re.compile(
    r"""
    # The last word makes the key one about a secret.
      \b(?:name|file|path|arn|type|length|policy|field|column|env|var|resets?|required|enabled|backend
         |at|date|days|count|authentication|encryption|stdin|expiry|ttl|version|manager|port|host)$
    | (?<!access\ key\ )\bid$
    | ^(?!.*(?:webhook|proxy|dsn|connection\ string)).*\b(?:url|uri|endpoint)$
    # Another meaning of the word.
    | \b(?:page|next|continuation|idempotency|request)\ token$
    | \b(?:max|min|num|new|input|output|prompt|completion|total)\ tokens$
    | \b(?:first|second|last|single|one|to)\ pass$
    | \bpull\ secrets?$ | ^no\ proxy$ | ^tokeniz[a-z]+$ | ^secretary$
    """,
    re.VERBOSE,
)
_KEY_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SIGNS = re.compile(r"\W+")


class Secrets(NamedTuple):
    """What one installation and one run know about secrets, beyond what holds everywhere."""

    #: The admin's `[core] sensitive_var_conn_names`, in lower case. No key with one of them is harmless.
    names: tuple[str, ...] = ()
    #: The values of the run's params whose format is `password`.
    passwords: tuple[str, ...] = ()
    #: The values that Airflow hides in the log of this process. They are hidden under every policy.
    of_airflow: tuple[str, ...] = ()


def is_secret_key(key: str, names: tuple[str, ...] = ()) -> bool:
    """Whether a key names a secret, as `db_password` does, and not something about one, as `secret_id`."""
    if names and any(_plain(name) in _plain(key) for name in names):
        return True
    return _is_secret_everywhere(key)


def _may_have_secret_key(lowered: str, names: tuple[str, ...]) -> bool:
    """A quick test of a whole text."""
    return bool(names) or any(hint in lowered for hint in _HINTS)


@lru_cache(4096)
def _is_secret_everywhere(key: str) -> bool:
    if _WHOLE_OF_AIRFLOW.fullmatch(_words_of(key.rpartition("__")[2])):
        return True
    words = _words_of(key)
    is_named = _OF_AIRFLOW.search(f"{_plain(key)} {words.replace(' ', '_')}") or _OURS.search(words)
    return bool(is_named) and not _HARMLESS.search(words)


def _words_of(key: str) -> str:
    return " ".join(_KEY_WORD.findall(key)).lower()


def _plain(key: str) -> str:
    return _SIGNS.sub("_", key.lower())


_KEY = re.compile(
    r"""(?<![\w.-])(?P<key>[\w.-]{2,200})(?:
      (?P<pair>\\?["']?(?:,\s{0,40}|\s{1,40})(?:\\n\ {0,40})?\\?["']?[Vv]alue\\?["']?\ ?[:=]\ ?)
    | (?P<listed>\\?["'],\ ?)(?=\\?["'])
    | (?P<sign>(?:\\?["']\]?)?(?::\ str)?\ {0,8}(?:=>|==?|:(?![:/]))\ {0,8})
    | (?P<space>\ {1,8}(?:(?i:by)\ )?)
    )""",
    re.VERBOSE,
)
_QUOTED = re.compile(
    r"""[bfruNE]?(?:'((?:[^'\\\n]|\\.|'')*)|"((?:[^"\\\n]|\\.)*)|\\["']((?:[^\\\n]|\\(?!["']))*))"""
)
#: A sign that can stand in a password ends it only before a space or the next key.
_BARE = re.compile(
    r"""(?:(?:Bearer|Basic|Token)\ )?
        (?:[^\s"'&;,\\]|[&;,](?![\s"']|$|[\w ]{1,40}=)|\\(?![nrt"']))*""",
    re.VERBOSE,
)
#: What refers to a secret and is none: a variable, a template, a placeholder, a call.
_REFERENCE = re.compile(
    r"\$[{(]|\$[A-Z_][A-Z0-9_]{0,80}\b|\{[{%]|\{[\w.]{0,80}\}|%\(|%s\b|:[a-z_]+$|<[\w -]{1,40}>"
)
_CODE = re.compile(r"[A-Za-z_][\w.]{0,80}(?:\(|\[(?!redacted))|[{(]|\[(?!redacted)|(?:await|not|lambda) ")
_NO_SECRET = re.compile(rf"[*?]*|None|null|NULL|[Tt]rue|[Ff]alse|str|{re.escape(REDACTED)}")
#: The path of a file that holds a secret. A key in base64 can start with a slash too.
_FILE = re.compile(
    r"(?:~|\.\.?|/(?:etc|home|mnt|opt|root|run|secrets|tmp|usr|var))/[\w./-]+"
    r"|/[\w./-]+\.(?:json|pem|p8|p12|key|keytab|ya?ml)"
)
_WORDS = re.compile(r"[^\W\d]+(?:[.-][^\W\d]+)*|\W*")
#: A rejected value is searched again, as it can contain the next key. This bound keeps the search linear.
_LONGEST_REREAD = 200

#: A password can have an @ or a slash in it. Before a slash, digits or a variable are a port.
_URL_PASSWORD = re.compile(
    r"""://[^\s/:"'\[]{0,200}:([^\s/"']{1,400}|(?!\d+/|[${])[^\s/"'@]{1,40}/[^\s"'@]{1,40})@"""
)
#: A token in the place of a user, and the password of a connection that has no host.
_URL_LOGIN = re.compile(
    r"""https?://([^\s/:@"'?#;=]{1,400})@
      | ://[^\s/:@"'?#\[]{1,200}:(?![\d:]|None\b)([^\s/@"'?#]{1,400})/?\?(?![^\s"'=]{0,400}@)""",
    re.VERBOSE,
)
_TEMPLATED_USER = re.compile(r"\{\{[^{}]{0,200}\}\}(?=:)")
_ELEMENT = re.compile(r"<([\w:.-]{3,80})>([^<\n]{1,400})</")
#: Between two arguments, in a command line or in a list.
_GAP = r"""(?:\ |["'],\ ?["'])"""
_ARGUMENTS = rf"(?:[^\n|;&]|\\\n){{0,400}}?{_GAP}"
#: A password that follows a user's name, or a flag that means one to this command alone.
_LOGIN = re.compile(
    rf"""(?:\bcurl\ [^\n]{{0,400}}?(?<=\ )(?:-u\ ?|--user\ )["']?[^\s:]{{1,80}}:
        | \b(?:auth=|\w{{0,20}}Auth)\(["'][^"'\n]{{1,80}}["'],\ ?
        | \b(?:mysql\w{{0,10}}|mariadb)\b{_ARGUMENTS}-p(?!["'][,\]]|\d{{2,5}}:\d)
        | \bsshpass{_GAP}-p{_GAP}?
        | (?:(?<=[a-z]\ )login|["']login|\bbeeline|(?<![\w-])mongo(?:sh|dump|export|import|restore))
          (?=[\ "']){_ARGUMENTS}-p{_GAP}
        | \b(?:sqlcmd|bcp)\b{_ARGUMENTS}-P{_GAP}?
        | \bredis-cli\b{_ARGUMENTS}-a{_GAP}
        | (?:\b(?:sqlplus|sqlldr|expdp|impdp|rman)\b{_ARGUMENTS}(?:userid=)?["']?|jdbc:oracle:\w{{1,8}}:)
          [\w$\#{{}}]{{1,80}}/(?![\w/-]{{1,200}}\.(?:sql|ctl|log|par)\b)(?P<before_database>)
        )(?:'([^'\n]+)|"([^"\n]+)|((?(before_database)[^\s"'@]|[^\s"'])+))""",
    re.VERBOSE,
)
_LOGIN_HINT = re.compile(r"curl|[Aa]uth|sql|maria|sshpass|login|beeline|mongo|bcp|redis-|pdp|rman|oracle")
_COOKIE = re.compile(r"""(?i)\bcookie:\ ?([\w.-]{1,80}=(?:[^\s"';\\]|;\ ?(?=[\w.-]{1,80}=))+)""")
_SIGNATURE = re.compile(r"""(?i)[?&;](?:sig|(?:x-\w{1,8}-)?signature)=([^\s&"'\\]+)""")
_SHAPES = re.compile(
    r"""(?:(?<![A-Za-z0-9_-])|(?<=\\[nrt]))(
      (?:AKIA|ASIA)[A-Z0-9]{16}(?![A-Za-z0-9])                    # AWS
    | gh[pousr]_[A-Za-z0-9]{30,} | github_pat_\w{40,} | glpat-[\w-]{20,}
    | xox[abeprs]-[0-9][\w-]{10,}                                 # Slack
    | [sr]k_(?:live|test)_[A-Za-z0-9]{16,}                        # Stripe
    | sk-(?:(?:proj|ant)-[\w-]{30,}|[A-Za-z0-9]{32,})             # OpenAI, Anthropic
    | AIza[\w-]{35} | ya29\.[\w-]{20,}                            # Google
    | dapi[0-9a-f]{32} | hvs\.[\w-]{24,}                          # Databricks, Vault
    | eyJ[\w-]{8,}\.eyJ[\w-]{4,}\.[\w-]*                          # JWT
    | (?<=Bearer\ )(?=[\w.~+/=-]{0,40}\d)[\w.~+/=-]{12,}
    | (?<=hooks\.slack\.com/services/)[\w/]{20,}
    )""",
    re.VERBOSE | re.ASCII,
)
_SHAPE_HINT = re.compile(r"A[KS]IA|AIza|g[hl][pousr]|github_|xox|k_[lt]|sk-|ya29|dapi|hvs\.|eyJ|Bearer|slack")
_KEY_BEGIN = re.compile(r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----")
_KEY_END = re.compile(r"-----END [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----")


def can_be_secret(key: str, value: str) -> bool:
    """Whether the value of a secret key is more than a reference, or a mask that is there already."""
    if key.upper() in ("PWD", "OLDPWD") and value.startswith("/"):  # the shell's folder
        return False
    return not (_NO_SECRET.fullmatch(value) or _REFERENCE.match(value) or _FILE.fullmatch(value))


def find_secrets(text: str, names: tuple[str, ...] = ()) -> Iterator[Span]:
    """`names` are the admin's own, which make a key secret."""
    text = _TEMPLATED_USER.sub(lambda found: "u" * len(found[0]), text) if "}}:" in text else text
    lowered = text.lower()
    if _may_have_secret_key(lowered, names) or "identified" in lowered:
        yield from _under_keys(text, names)
    if "://" in text:
        yield from _last_groups(_URL_PASSWORD, text)
        yield from _last_groups(_URL_LOGIN, text)
    if "</" in text:
        yield from _in_elements(text, names)
    if _LOGIN_HINT.search(text):
        yield from _last_groups(_LOGIN, text)
    if "cookie" in lowered:
        yield from _last_groups(_COOKIE, text)
    if "sig" in lowered:
        yield from _last_groups(_SIGNATURE, text)
    if _SHAPE_HINT.search(text):
        yield from _last_groups(_SHAPES, text)
    if "PRIVATE KEY" in text:
        yield from _private_keys(text)


def _last_groups(pattern: re.Pattern[str], text: str) -> Iterator[Span]:
    for found in pattern.finditer(text):
        if can_be_secret("", found[found.lastindex or 0]):
            yield found.span(found.lastindex or 0)


def _in_elements(text: str, names: tuple[str, ...]) -> Iterator[Span]:
    for found in _ELEMENT.finditer(text):
        if is_secret_key(found[1], names) and can_be_secret(found[1], found[2]):
            yield found.span(2)


def _private_keys(text: str) -> Iterator[Span]:
    """One that is cut off reaches to the end of the text."""
    done = 0
    while begin := _KEY_BEGIN.search(text, done):
        end = _KEY_END.search(text, begin.end())
        done = end.end() if end else len(text)
        yield begin.start(), done


def _under_keys(text: str, names: tuple[str, ...]) -> Iterator[Span]:
    done = 0
    while found := _KEY.search(text, done):
        done = found.end("key")
        if not _announces_secret(found, names) or _CODE.match(text, found.end()):
            continue
        if quoted := _QUOTED.match(text, found.end()):
            start, end = quoted.span(quoted.lastindex or 0)
            is_value = _is_quoted_value(found, end)
        else:
            start, end = _bare_value(text, found.end())
            is_value = _is_bare_value(found, end)
        if is_value and can_be_secret(found["key"], text[start:end]):
            yield start, end
            done = end
        elif end - start > _LONGEST_REREAD:
            done = end


def _announces_secret(found: re.Match[str], names: tuple[str, ...]) -> bool:
    key = found["key"]
    if found["space"] and found["space"].lower().endswith("by "):
        return key.lower() == "identified"
    if _before(found).lower().endswith("unexpected "):  # a parser's token
        return False
    if found["sign"] == ":" and _before(found).endswith(":"):  # a part of an ARN
        return False
    if (found["space"] or found["listed"]) and key.startswith("--no-"):
        return False
    return is_secret_key(key, names)


def _before(found: re.Match[str]) -> str:
    return found.string[max(found.start() - 40, 0) : found.start()]


def _is_quoted_value(found: re.Match[str], end: int) -> bool:
    key, text = found["key"], found.string
    if key.startswith("-"):
        return text[found.end() + 1 : found.end() + 3] != "--"
    if found["listed"]:  # a pair, and no list of columns
        return _before(found)[-2:].startswith(("(", "[")) and text[end + 1 : end + 2] in (")", "]")
    if found["space"]:  # as SQL has it. In `secret 'db' not found`, it is a name
        return key.lower() in ("password", "identified", "credentials") or "_" in key or key.isupper()
    return True


def _bare_value(text: str, start: int) -> Span:
    found = _BARE.match(text, start)
    assert found  # it matches the empty string
    value = found[0]
    if REDACTED in value:
        return start, start + max(len(value.rstrip(")]}.")), value.rindex(REDACTED) + len(REDACTED))
    return start, start + len(value.rstrip(")]}."))


def _is_bare_value(found: re.Match[str], end: int) -> bool:
    key, text = found["key"], found.string
    value = text[found.end() : end]
    if found["space"]:
        if key == "IDENTIFIED":
            return value not in ("PASSWORD", "VALUES", "RANDOM")
        takes_value = key.startswith("-") or _before(found).endswith("configure set ")
        return takes_value and not value.startswith(("-", "|", "<", ">"))
    if "." in value and _WORDS.fullmatch(value) and is_secret_key(value.rpartition(".")[2]):
        return False  # `password=conn.password`
    if found["pair"] or found["sign"] == "=":
        return not (value == key and text[end : end + 1] in (",", ")"))
    # After a colon or between spaces, a mere word is prose or code, unless the two make up a whole line.
    if not _WORDS.fullmatch(value):
        return True
    if _before(found).endswith(("-H '", '-H "')):  # a header for curl
        return True
    before = _before(found).rstrip(" -")
    return (not before or before.endswith("\n")) and text[end : end + 1] in ("", "\n", "\r")
