"""The usual ways to write a date, as strptime formats."""

import re

_MONTH = (
    r"(?P<name>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_WEEKDAY = r"(?P<weekday>(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?)"
_YEAR = r"(?P<year>[12]\d{3})"
_ANY_YEAR = rf"(?:{_YEAR}|(?P<short_year>\d\d))"
_DAY = r"(?P<day>\d\d?)"
_GAP = r"(?:[-/ ]|[.,] ?)"
_DAYS = (
    rf"(?P<year>\d{{4}})[-/.](?P<month>\d\d?)[-/.]{_DAY}",
    rf"{_YEAR}(?P<month>\d\d)(?P<day>\d\d)(?=[T ])",
    rf"{_YEAR}{_GAP}{_MONTH}{_GAP}{_DAY}",
    rf"(?P<first>\d\d?)[-/.](?P<second>\d\d?)[-/.]{_YEAR}",
    # With a short year, 1.2.10 is more likely a version.
    r"(?=\d+[-/]|\d\d\.\d\d\.)(?P<one>\d\d?)[-/.](?P<two>\d\d?)[-/.](?P<three>\d\d)",
    rf"{_DAY}{_GAP}?{_MONTH}{_GAP}?{_ANY_YEAR}",
    rf"{_MONTH}{_GAP}{_DAY}{_GAP}{_ANY_YEAR}",
)
_MONTHS = (
    rf"{_YEAR}[-/](?P<month>0[1-9]|1[0-2])",
    rf"(?P<month>0?[1-9]|1[0-2])[-/]{_YEAR}",
    rf"{_MONTH}{_GAP}{_YEAR}",
)
_CLOCK = (
    r"(?P<hour>\d\d?(?=:)|\d\d):?(?P<minute>\d\d)(?::?(?P<seconds>\d\d(?:\.\d+)?))?"
    r"(?: ?(?P<half>[ap]m))?(?: ?(?:UTC|GMT)?(?P<zone>Z|[+-]\d\d(?::?\d\d)?)| (?:UTC|GMT))?"
)
_SPELLINGS = (
    *(rf"(?:{_WEEKDAY},? )?{day}(?:(?:T|,? +|:){_CLOCK})?" for day in _DAYS),
    *_MONTHS,
)

_CODES = {
    "weekday": "%A",
    "year": "%Y",
    "short_year": "%y",
    "month": "%m",
    "name": "%B",
    "day": "%d",
    "hour": "%H",
    "minute": "%M",
    "seconds": "%S%.f",
    "half": "%p",
    "zone": "%#z",
}
# What the fields of 01/02/2024 and of 01/02/24 mean in each order.
ORDERS = {
    "dmy": {"first": "%d", "second": "%m", "one": "%d", "two": "%m", "three": "%y"},
    "mdy": {"first": "%m", "second": "%d", "one": "%m", "two": "%d", "three": "%y"},
    "ymd": {"one": "%y", "two": "%m", "three": "%d"},
}


def format_of(text: str, order: str) -> str | None:
    """The format of a date's text, taking its day, month and year in this order if it matters."""
    matches = (re.fullmatch(spelling, text, re.IGNORECASE | re.ASCII) for spelling in _SPELLINGS)
    if not (match := next(filter(None, matches), None)):
        return None
    fields = [field for field, found in match.groupdict().items() if found]
    codes = _CODES | ORDERS[order] | ({"hour": "%I"} if "half" in fields else {})
    if not set(fields) <= set(codes):
        return None
    for field in sorted(fields, key=match.start, reverse=True):
        text = text[: match.start(field)] + codes[field] + text[match.end(field) :]
    return text
