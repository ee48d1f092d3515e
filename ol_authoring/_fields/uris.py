"""Tells the name in a URI from its values. A name is a scheme, a host, a port and a path, and no more."""

from __future__ import annotations

import re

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


def values_in(uri: str, *, is_dataset_name: bool = False) -> list[Span]:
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
    return values_in(name, is_dataset_name=True)


def bare(uri: str, *, is_dataset_name: bool = False) -> str:
    """A URI without its values."""
    for start, end in reversed(values_in(uri, is_dataset_name=is_dataset_name)):
        uri = uri[:start] + uri[end:]
    return uri
