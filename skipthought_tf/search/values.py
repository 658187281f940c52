"""Parsing numbers, dates and booleans as people and programs write them.

A text can have several readings, so each parser returns a dict from form to value. `1.200` has two
readings, and so has `01/02/2024`. `1,5` has one, which shows the form of its whole column. `12`
and `2024-01-31` read alike in every form, and have one reading under the key None.
"""

import functools
import math
import re
import unicodedata
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from typing import TypeAlias
from zoneinfo import ZoneInfo

POINT, COMMA = "decimal-point", "decimal-comma"
DAY_FIRST, MONTH_FIRST = "day-first", "month-first"

Readings: TypeAlias = dict[str | None, float]

_BOOLEANS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_AROUND_NUMBER = re.compile(r"[$€£¥₹%]|(?<=\d)[ '’](?=\d{3}(?!\d))|^'")
_NUMBERS = {
    form: re.compile(
        rf"[+-]?(?=[{mark}]?\d)(\d*|[1-9]\d{{0,2}}([{group}]\d{{2,3}})*[{group}]\d{{3}})"
        rf"([{mark}]\d*)?([eE][+-]?\d{{1,2}})?"
    )
    for form, mark, group in ((POINT, ".", ","), (COMMA, ",", "."))
}
_CLOCK = re.compile(
    r"(?:,? (?:at |- )?|T)(?P<time>\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?:\s?[ap]\.?\s?m\b\.?)?)\s*"
    r"(?:(?:UTC|GMT)?(?P<offset>[+-]\d\d?(?::?\d\d)?)|(?P<zone>(?-i:[A-Z]{1,5}))\b)?",
    re.IGNORECASE,
)
_YEAR_FIRST = re.compile(r"(\d{4})[./-] ?(\d\d?)[./-] ?(\d\d?)")
# With points, 1.2.24 would be a version.
_YEAR_LAST = re.compile(r"(?!\d\.\d+\.\d\d$|\d+\.\d\.\d\d$)(\d\d?)([./-]) ?(\d\d?)\2 ?(\d\d|\d{4})")
_WORDED = re.compile(r"\D{0,24}\d{1,4}\D{1,20}(?:\d\d?[月월]\s?)?\d{1,4}\D{0,4}")
_LANGUAGES = "en es de fr pt it nl pl cs sv da fi tr ru uk ja zh ko"
_EPOCH = re.compile(r"(\d{10})(\d{3})?(\.\d+)?")
_SERIAL = re.compile(r"[2-6]\d{4}([.,]\d+)?")  # A spreadsheet's count of days.
_SERIAL_OF_1970 = 25_569
_DAY = timedelta(days=1).total_seconds()
_INSTANT = 1e-4
# Hours ahead of UTC, for the abbreviations that can be trusted. Others name several zones, as IST,
# CST and BST do, or have no fixed offset, as ET has not.
_ZONE_OFFSETS = {
    **{"Z": 0, "UT": 0, "UTC": 0, "GMT": 0},
    **{
        "WET": 0,
        "WEST": 1,
        "CET": 1,
        "CEST": 2,
        "MEZ": 1,
        "MESZ": 2,
        "EET": 2,
        "EEST": 3,
        "MSK": 3,
    },
    **{"EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
    **{"AKST": -9, "AKDT": -8, "HST": -10, "BRT": -3, "WAT": 1, "CAT": 2, "SAST": 2, "EAT": 3},
    **{"PKT": 5, "WIB": 7, "HKT": 8, "SGT": 8, "JST": 9, "KST": 9},
    **{"AWST": 8, "ACST": 9.5, "ACDT": 10.5, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13},
}


def booleans(text: str) -> Readings:
    """Read "true" or "yes" as 1, and "false" or "no" as 0."""
    return {None: _BOOLEANS[word]} if (word := text.lower()) in _BOOLEANS else {}


def numbers(text: str) -> Readings:
    """Read a number, ignoring currency signs, a percent sign and thousands separators."""
    if text.isascii() and text.isdigit():
        return {None: float(text)} if len(text) < 300 else {}
    text = _AROUND_NUMBER.sub("", unicodedata.normalize("NFKC", text)).strip()
    text = re.sub(r"^\u2212(.*)|^\((.*)\)$|^(.*)-$", r"-\1\2\3", text)  # Negatives, as in accounts.
    found: Readings = {}
    for form, mark, group in ((POINT, ".", ","), (COMMA, ",", ".")):
        if len(text) < 300 and _NUMBERS[form].fullmatch(text):
            found[form] = float(text.replace(group, "").replace(mark, "."))
    return _merge_if_equal(found)


def dates(text: str, zone: str | None = None) -> Readings:
    """Read a date as seconds since 1970. It is in UTC unless the text names a time zone.

    Args:
        zone: The IANA time zone that an ambiguous abbreviation, such as CST, stands for. Without
            it, a date with such an abbreviation reads as NaN.
    """
    text = unicodedata.normalize("NFKC", text)
    if _SERIAL.fullmatch(text):
        return {None: float(round((float(text.replace(",", ".")) - _SERIAL_OF_1970) * _DAY))}
    if epoch := _EPOCH.fullmatch(text):
        return {None: float(text) / (1000 if epoch[2] else 1)}
    with suppress(ValueError):
        moment = datetime.fromisoformat(text)
        return {None: moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()}
    clock = _CLOCK.search(text)
    days = _days(_CLOCK.sub("", text, 1).strip(" '"))
    if not (clock and days):
        return dict(days)
    if (seconds := _seconds(clock["time"], clock["offset"])) is None:
        return {}
    return {form: _in_utc(day + seconds, clock["zone"], zone) for form, day in days.items()}


def period(text: str, form: str | None, zone: str | None) -> tuple[float, float] | None:
    """Return the half-open range of times that a date covers: a year, month, day or instant."""
    if short := re.fullmatch(r"([12]\d{3})(?:[/-](0?[1-9]|1[0-2]))?", text):
        year, first, last = int(short[1]), int(short[2] or 1), int(short[2] or 12)
        after = date(year + last // 12, last % 12 + 1, 1)
        return _midnight(date(year, first, 1)), _midnight(after)
    if (start := reading_in(dates(text, zone), form)) is None:
        return None
    return start, start + (_INSTANT if ":" in text or _EPOCH.fullmatch(text) else _DAY)


def reading_in(readings: Readings, form: str | None) -> float | None:
    """Return the only reading, or else the one in this form. Return None if that is unknown."""
    value = next(iter(readings.values())) if len(readings) == 1 else readings.get(form)
    return None if value is None or math.isnan(value) else value


def has_ambiguous_zone(readings: Readings) -> bool:
    """Return whether these are the readings of a date whose time zone is not known."""
    return any(map(math.isnan, readings.values()))


def _merge_if_equal(found: Readings) -> Readings:
    same = len(found) > 1 and len(set(found.values())) == 1
    return {None: found.popitem()[1]} if same else found


@functools.lru_cache(maxsize=1 << 14)
def _days(text: str) -> Readings:
    from dateutil import parser

    if _YEAR_FIRST.fullmatch(text):
        with suppress(ValueError):
            return {None: _midnight(parser.parse(text.replace(" ", ""), yearfirst=True))}
    elif numeric := _YEAR_LAST.fullmatch(text):
        first, mark, second, year = numeric.groups()
        found: Readings = {}
        for form, day, month in ((DAY_FIRST, first, second), (MONTH_FIRST, second, first)):
            # Nobody puts the month first between points.
            if int(month) <= 12 and (mark, form) != (".", MONTH_FIRST):
                with suppress(ValueError):
                    found[form] = _midnight(parser.parse(f"{month}/{day}/{year}"))
        return _merge_if_equal(found)
    elif _WORDED.fullmatch(text) and re.search(r"[^\W\d_]{3}|[月월]", text):
        order = "YMD" if re.match(r"\d{4}", text) else "DMY"
        if day_named := _date_in_words(text, order):
            return {None: _midnight(day_named)}
    return {}


@functools.lru_cache(maxsize=1 << 17)
def _seconds(time: str, offset: str | None) -> float | None:
    """Return the seconds from midnight to a time of day, less its offset from UTC."""
    from dateutil import parser

    time = re.sub(r"(?i)([ap])\.?\s?m\.?", r"\1m", time)
    with suppress(ValueError):
        moment = parser.parse(f"2000-01-01 {time} {offset or 'Z'}")
        return moment.timestamp() - _midnight(date(2000, 1, 1))
    return None


def _in_utc(local: float, abbreviation: str | None, zone: str | None) -> float:
    """Convert a local time, in seconds since 1970, to UTC. Return NaN if its zone is ambiguous."""
    if not abbreviation:
        return local
    if zone:
        with suppress(OverflowError):
            moment = datetime(1970, 1, 1, tzinfo=ZoneInfo(zone)) + timedelta(seconds=local)
            # The abbreviation tells apart the two hours that are alike when clocks go back.
            for each in (moment, moment.replace(fold=1)):
                if each.tzname() == abbreviation:
                    return each.timestamp()
            # ET fits New York's EST and EDT. Some zones have only a number, and anything fits.
            fits = str(moment.tzname()).startswith((abbreviation[0], "+", "-"))
            if fits and abbreviation not in _ZONE_OFFSETS:
                return moment.timestamp()
    return local - 3600 * _ZONE_OFFSETS.get(abbreviation, math.nan)


def _date_in_words(text: str, order: str) -> datetime | None:
    import dateparser  # It is slow to load, and most dates do without it.

    with suppress(ValueError, OverflowError):
        given = {"PARSERS": ["absolute-time"], "DATE_ORDER": order, "STRICT_PARSING": True}
        return dateparser.parse(text, languages=_LANGUAGES.split(), settings=given)
    return None


def _midnight(day: date) -> float:
    return datetime(day.year, day.month, day.day, tzinfo=UTC).timestamp()
