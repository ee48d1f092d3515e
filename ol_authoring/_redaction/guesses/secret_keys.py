"""Tells whether a key names a secret. It starts from the names that Airflow itself hides."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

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
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SIGNS = re.compile(r"\W+")


class Secrets(NamedTuple):
    """What one installation and one run know about secrets, beyond what holds everywhere."""

    #: The admin's `[core] sensitive_var_conn_names`, in lower case. No key with one of them is harmless.
    names: tuple[str, ...] = ()
    #: The values of the run's params whose format is `password`.
    passwords: tuple[str, ...] = ()
    #: The values that Airflow hides in the log of this process. They are hidden under every policy.
    of_airflow: tuple[str, ...] = ()


def is_secret(key: str, names: tuple[str, ...] = ()) -> bool:
    """Whether a key names a secret, as `db_password` does, and not something about one, as `secret_id`."""
    if names and any(_plain(name) in _plain(key) for name in names):
        return True
    return _is_secret_everywhere(key)


def may_be_in(lowered: str, names: tuple[str, ...]) -> bool:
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
    return " ".join(_WORD.findall(key)).lower()


def _plain(key: str) -> str:
    return _SIGNS.sub("_", key.lower())
