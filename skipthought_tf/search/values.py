"""Numbers, dates and booleans as people and programs write them.

A value's readings are keyed by form. `1.200` has two, and so has `01/02/2024`; `1,5` has one,
which shows its column's form; `12` and `2024-01-31` read alike in every form, under the key None.
"""

import functools
import re
import unicodedata
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from typing import TypeAlias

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


def booleans(text: str) -> Readings:
    """1 for true or yes, and 0 for false or no."""
    return {None: _BOOLEANS[word]} if (word := text.lower()) in _BOOLEANS else {}


def numbers(text: str) -> Readings:
    """Currency signs, a percent sign and marks between thousands are passed over."""
    if text.isascii() and text.isdigit():
        return {None: float(text)} if len(text) < 300 else {}
    text = _AROUND_NUMBER.sub("", unicodedata.normalize("NFKC", text)).strip()
    text = re.sub(r"^\u2212(.*)|^\((.*)\)$|^(.*)-$", r"-\1\2\3", text)  # Negatives, as in accounts.
    found: Readings = {}
    for form, mark, group in ((POINT, ".", ","), (COMMA, ",", ".")):
        if len(text) < 300 and _NUMBERS[form].fullmatch(text):
            found[form] = float(text.replace(group, "").replace(mark, "."))
    return _merged(found)


def dates(text: str) -> Readings:
    """Seconds since 1970, in UTC unless the text names a zone."""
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
    seconds = _seconds(*clock.groups()) if clock and days else 0.0
    return {} if seconds is None else {form: day + seconds for form, day in days.items()}


def period(text: str, form: str | None) -> tuple[float, float] | None:
    """From when, and to just before when: a year, a month or a day means all of it."""
    if short := re.fullmatch(r"([12]\d{3})(?:[/-](0?[1-9]|1[0-2]))?", text):
        year, first, last = int(short[1]), int(short[2] or 1), int(short[2] or 12)
        after = date(year + last // 12, last % 12 + 1, 1)
        return _midnight(date(year, first, 1)), _midnight(after)
    if (start := chosen(dates(text), form)) is None:
        return None
    return start, start + (_INSTANT if ":" in text or _EPOCH.fullmatch(text) else _DAY)


def chosen(readings: Readings, form: str | None) -> float | None:
    """The only reading, or else the one in this form."""
    return next(iter(readings.values())) if len(readings) == 1 else readings.get(form)


def _merged(found: Readings) -> Readings:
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
        return _merged(found)
    elif _WORDED.fullmatch(text) and re.search(r"[^\W\d_]{3}|[月월]", text):
        order = "YMD" if re.match(r"\d{4}", text) else "DMY"
        if day_named := _in_words(text, DATE_ORDER=order, STRICT_PARSING=True):
            return {None: _midnight(day_named)}
    return {}


@functools.lru_cache(maxsize=1 << 17)
def _seconds(time: str, offset: str | None, zone: str | None) -> float | None:
    """From midnight in UTC."""
    from dateutil import parser

    time = re.sub(r"(?i)([ap])\.?\s?m\.?", r"\1m", time)
    if (ahead := _zone_offset(zone) if zone else 0.0) is None:
        return None
    with suppress(ValueError):
        moment = parser.parse(f"2000-01-01 {time} {offset or 'Z'}")
        return moment.timestamp() - _midnight(date(2000, 1, 1)) - ahead
    return None


@functools.cache
def _zone_offset(zone: str) -> float | None:
    moment = _in_words(f"1 January 2000 00:00 {zone}")
    offset = moment.utcoffset() if moment else None
    return None if offset is None else offset.total_seconds()


def _in_words(text: str, **settings: object) -> datetime | None:
    import dateparser  # It is slow to load, and most dates do without it.

    with suppress(ValueError, OverflowError):
        given = {"PARSERS": ["absolute-time"], **settings}
        return dateparser.parse(text, languages=_LANGUAGES.split(), settings=given)
    return None


def _midnight(day: date) -> float:
    return datetime(day.year, day.month, day.day, tzinfo=UTC).timestamp()
