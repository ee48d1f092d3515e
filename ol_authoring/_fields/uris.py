"""Takes out of a URI what is of the kind `values`. Its host, port and path are a name."""

from __future__ import annotations

import re

_KEY = r"[\w .-]{1,80}="
#: A user and a password. People leave an @, a slash or a # in one unescaped. Digits before those are a port.
_LOGIN = re.compile(rf"^([^/?#]*://)[^/:?#\[=]*:(?!\d+[;,]{_KEY})(?:[^/?#]*|(?!\d+[/?#])[^@]*)@")
_LOGIN_WITHOUT_SCHEME = re.compile(r"^()(?!mailto:|jdbc:)[\w.-]+:[^\s/]+@(?=[\w.-]+(?::\d+)?(?:[/?]|$))")
#: No user has so long a name.
_TOKEN = re.compile(r"^([^/?#]*https?://)[^/?#@]{20,}@")
_LOGIN_OF_ORACLE = re.compile(r"^(jdbc:oracle:\w+:)[^@]+(?=@)", re.IGNORECASE)
#: A connection of Airflow's that has no host, as in `azure://app:password?tenantId=t`.
_LOGIN_ALONE = re.compile(r"^([^/?#]*://[^/:?#@\[]+):(?![\d:])(?!None\b)[^/?#@]+(?=/?\?)")
_QUERY = re.compile(r"[?#].*", re.DOTALL)
#: Each driver has its own sign before the properties.
_OF_JDBC = re.compile(rf"[;:/,(]\(?{_KEY}.*", re.DOTALL)
#: Elsewhere they follow the host. In a path, a semicolon can be part of the name.
_AFTER_HOST = re.compile(rf"^([^/?#]*://[^/;]*);{_KEY}.*", re.DOTALL)
_IN_PATH = re.compile(r"[; ][\w .-]{0,80}(?:password|pwd|secret|token|key)=.*", re.DOTALL | re.IGNORECASE)

_SIGN_OF_VALUES = re.compile(r"[@?#; =]")
_AS_URI = re.compile(r"jdbc:|[^/?#]*://.*[@=]", re.IGNORECASE)
_PARAMETER = re.compile(rf"[?;]{_KEY}")


def bare(uri: str) -> str:
    """A URI without its password and that password's user, its query, its fragment and JDBC's properties."""
    if not _SIGN_OF_VALUES.search(uri):
        return uri
    for login in (_LOGIN, _LOGIN_WITHOUT_SCHEME, _TOKEN, _LOGIN_OF_ORACLE, _LOGIN_ALONE):
        uri = login.sub(r"\1", uri)
    uri = _QUERY.sub("", uri)
    if uri.lower().startswith("jdbc:"):
        return _OF_JDBC.sub("", uri)
    return _IN_PATH.sub("", _AFTER_HOST.sub(r"\1", uri))


def bare_name(name: str) -> str:
    """The same for a dataset's name, if it is a URI or the end of one. A file or a table can have a #."""
    if _SIGN_OF_VALUES.search(name) and (_AS_URI.match(name) or _PARAMETER.search(name)):
        return bare(name)
    return name
