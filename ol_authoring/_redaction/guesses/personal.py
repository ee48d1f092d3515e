"""Finds e-mail addresses and card numbers in text, in a time in proportion to the text."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ol_authoring._core.patterns import Span

#: The first branch steps over the user of a URL, as in `abfss://raw@lake.dfs.core.windows.net`.
_DOMAIN = re.compile(r"""://[^\s/@"']{1,600}@|(?:@|%40)((?:[^\W_][\w-]{0,62}\.){1,8}[A-Za-z]{2,24})""")
#: It is matched backwards from the @.
_NAME = re.compile(r"[\w.+%-]+(?:'\w[\w.+%-]*)?")
_LONGEST_NAME = 64
_ESCAPE = re.compile(r"(?<=\\)[nrt]")
#: A call, as in `a@b.dot(c)`, or the path of scp.
_AFTER_NO_ADDRESS = re.compile(r"\(|:[/~]")
#: A file's name, as in `logo@2x.png` and `model@v2.1.tar.gz`.
_FILE = re.compile(
    r"[^.]+(?:\.\d+)*(?:\.(?:png|jpe?g|gif|svg|webp|js|css|csv|jsonl?|txt|parquet|avro|orc|service"
    r"|tar|t?gz|bz2|xz|zst|zip|jar|whl|pkl|onnx|bin|ya?ml))+"
)

#: Inside a lookahead, so that a number that fails does not hide one that starts within it.
_DIGITS = re.compile(
    r"(?=[2-6][0-9]{3})(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))(?<![0-9]\.)"
    r"(?=([0-9]{14,19}|[0-9]{4}([ -])(?:[0-9]{4}\2[0-9]{4}\2[0-9]{4}|[0-9]{6}\2[0-9]{4,5}))(?![A-Za-z0-9]))"
)
_DIGITS_HINT = re.compile(r"[0-9]{4}[ -]?[0-9]{4}[ -]?[0-9]{2}")
_ISSUED = re.compile(
    r"""
      4\d{15}(?:\d{3})?                                # Visa
    | (?:5[1-5]|2[2-7])\d{14}                          # Mastercard
    | 3[47]\d{13}                                      # American Express
    | (?:30[0-5]|3[689]\d)\d{11}                       # Diners Club
    | (?:35\d\d|6011|64[4-9]\d|65\d\d)\d{12}           # JCB, Discover
    | 62\d{14,17}                                      # UnionPay
    """,
    re.VERBOSE,
)


def emails(text: str) -> Iterator[Span]:
    if "@" not in text and "%40" not in text:
        return
    for domain in _DOMAIN.finditer(text):
        if not domain[1] or _FILE.fullmatch(domain[1]) or _AFTER_NO_ADDRESS.match(text, domain.end()):
            continue
        start = _start_of_name(text, domain.start())
        if text[start : domain.start()].strip(".+%-") not in ("", "git"):
            yield start, domain.end()


def _start_of_name(text: str, end: int) -> int:
    backwards = _NAME.match(text[max(end - _LONGEST_NAME, 0) : end][::-1])
    if not backwards:
        return end
    start = end - backwards.end()
    if escape := _ESCAPE.match(text, start):
        return escape.end()
    return start


def cards(text: str) -> Iterator[Span]:
    if not _DIGITS_HINT.search(text):
        return
    for found in _DIGITS.finditer(text):
        digits = found[1].replace(" ", "").replace("-", "")
        if _ISSUED.fullmatch(digits) and _has_checksum(digits):
            yield found.span(1)


def _has_checksum(digits: str) -> bool:
    """Luhn's: every second digit from the right counts as the digits of its double."""
    plain = sum(map(int, digits[::-2]))
    doubled = sum(sum(divmod(2 * int(digit), 10)) for digit in digits[-2::-2])
    return (plain + doubled) % 10 == 0
