from datetime import UTC, datetime

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skipthought_tf import DocumentIndex, ReadingOptions, SkipThoughtError
from skipthought_tf.search import values
from tests.search.letters import MODEL, ids, write


@pytest.fixture
def build(tmp_path):
    def build(options=None, **columns):
        rows = pd.DataFrame(columns).assign(text="cat").rename_axis("id")
        return DocumentIndex.build(MODEL, rows, tmp_path / "index", **options or {})

    return build


def kept(index, where):
    return "".join(sorted(ids(index.search("cat", where=where)[0])))


@pytest.mark.parametrize(
    "text",
    [
        "30/Sep/21 17:20",
        "30/sept/21 5:20 p. m.",
        "30. September 2021, 17:20",
        "Thu, 30 Sep 2021 19:20:00 +0200",
        "Thu Sep 30 17:20:00 UTC 2021",
        "September 30th, 2021 at 12:20 PM EST",
        "30.09.2021 17:20",
        "9/30/21 5:20 PM",
        "2021/09/30 17:20",
        "2021-09-30 17:20:00 UTC",
        "2021年9月30日 17:20",
        "1633022400000",
        "44469.7222222",
    ],
)
def test_a_date_as_it_is_written(text):
    assert list(values.dates(text).values()) == [
        datetime(2021, 9, 30, 17, 20, tzinfo=UTC).timestamp()
    ]


@pytest.mark.parametrize(
    "text", ["1.10.2", "OPS-12", "room 3 floor 12", "31/02/2024", "May", "17:20"]
)
def test_what_is_no_date(text):
    assert values.dates(text) == {}


@given(st.integers(-(10**12), 10**12), st.sampled_from(["", ",", " ", "'"]), st.booleans())
def test_a_number_in_either_form(cents, group, has_comma):
    text = f"{cents / 100:,.2f}".replace(",", group)
    text = text.translate(str.maketrans(".,", ",.")) if has_comma else text
    form = values.COMMA if has_comma else values.POINT
    assert values.numbers(text) == {form: cents / 100}


@pytest.mark.parametrize(
    "text", ["-2.5", "\u22122.5", "(2.50)", "2.5-", "-$2.50", "\uff0d\uff12.5"]
)
def test_a_negative_number(text):
    assert values.numbers(text) == {values.POINT: -2.5}


@given(st.text("0123456789/.,-: TZe+", max_size=24))
def test_no_text_breaks_a_reader(text):
    assert max(len(values.numbers(text)), len(values.dates(text))) <= 2


def test_a_column_or_its_neighbour_shows_the_form(build):
    index = build(price=["1.200", "950"], rate=["2,5", "3"], due=["01/02/2024", "13/01/2024"])
    assert kept(index, "price>1000") == kept(index, {"price": 1200}) == "0"
    assert kept(index, "rate=2,50") == kept(index, "rate<2.6") == kept(index, "due>=2024-02") == "0"
    index.add([{"id": 1, "price": 1.125}])
    index.add([{"id": 1, "rate": "4"}])
    assert kept(index, "price<2") == "1"
    with pytest.raises(SkipThoughtError, match="would be misread"):
        index.add([{"id": 0, "due": "01/13/2024"}, {"id": 1, "due": "02/03/2024"}])


def test_an_unclear_form_is_refused_until_it_is_known(build):
    index = build(price=["1.200", "950"], due=["01/02/2024", "02/01/2024"])
    for where in ("price>1000", "due=2024-02-01"):
        with pytest.raises(SkipThoughtError, match="can be read in two ways"):
            kept(index, where)
    index.set_columns({"Price": "decimal-comma"})
    index.add([{"id": 2, "text": "cat", "due": "01/30/2024"}])
    assert (kept(index, "price>1000"), kept(index, "due=2024-02-01")) == ("0", "1")


@pytest.mark.parametrize(
    ("written", "zone", "in_utc"),
    [
        ("2024-07-01 12:00 IST", "Asia/Kolkata", "2024-07-01T06:30"),
        ("2024-07-01 12:00 IST", "Europe/Dublin", "2024-07-01T11:00"),
        ("Mon Jan 1 12:00:00 CST 2024", "Asia/Shanghai", "2024-01-01T04:00"),
        ("01/02/2024 12:00 CST", "month-first,America/Chicago", "2024-01-02T18:00"),
        ("2024-11-03 01:30 CST", "America/Chicago", "2024-11-03T07:30"),
        ("July 1, 2024 12:00 PM ET", "America/New_York", "2024-07-01T16:00"),
        ("2024-07-01 12:00 GST", "Asia/Dubai", "2024-07-01T08:00"),
    ],
)
def test_an_ambiguous_time_zone_is_refused_until_it_is_named(build, said, written, zone, in_utc):
    index = build(due=[written, "2020-01-01 09:00 CET"])
    assert "has an ambiguous time zone" in said.text
    for where in ("due>2024-01-01", "due=2024", f"due<{written}"):
        with pytest.raises(SkipThoughtError, match="has an ambiguous time zone"):
            kept(index, where)
    index.set_columns({"due": zone})
    assert kept(index, f"due={in_utc}") == kept(index, f"due>={written}") == "0"
    assert kept(index, "due=2020-01-01T08:00") == "1"


def test_a_named_zone_outlasts_a_rebuild_and_resolves_only_its_own_abbreviations(build):
    index = build({"column_types": {"due": "Asia/Kolkata"}}, due=["2024-07-01 12:00 IST"])
    with pytest.raises(SkipThoughtError, match="or a time zone such as"):
        index.set_columns({"due": "Asia/Nowhere"})
    index = build(due=["2024-07-02 02:00 IST"])
    assert kept(index, "due=2024-07-01") == "0"
    index.add([{"id": 1, "text": "cat", "due": "2024-07-01 12:00 CST"}])
    with pytest.raises(SkipThoughtError, match="12:00 CST' in the column 'due' has an ambiguous"):
        kept(index, "due=2024-07-01")


def test_booleans_codes_and_late_values(build):
    index = build(done=[True, False], release=["1.1", "1.10"], zip=["007", "7"], size=[None, None])
    assert kept(index, {"done": True}) == kept(index, "done=yes") == kept(index, "done!=0") == "0"
    assert kept(index, "release=1.10") == kept(index, "zip=7") == "1"
    assert kept(index, "size>1") == ""
    index.add([{"id": 1, "size": 12}])
    assert kept(index, "size>1") == "1"


def test_a_repeated_column_holds_several_values(tmp_path):
    head = "id,Summary,Labels,Labels,Comment,Comment"
    files = {
        "all.csv": f"{head}\n1,cat,red,big,Seen.,A zebra.\n2,cat,big,,Seen.,\n3,cat,bigger,,,\n",
        "day.csv": "id,Labels\n3,red\n",
    }
    options = ReadingOptions(text_column=["Summary", "Comment"])
    export = write(tmp_path, files) / "all.csv"
    index = DocumentIndex.build(MODEL, export, tmp_path / "index", options=options)
    assert (kept(index, "Labels=big"), kept(index, "labels!=big")) == ("12", "3")
    assert ids(index.search("zebra", mode="keywords")[0]) == ["1"]
    assert index.sync(pd.read_csv(export)).unchanged == 3
    index.add(tmp_path / "day.csv")
    assert [index.get(n).columns["labels"] for n in "123"] == [["red", "big"], ["big"], ["red"]]


def test_an_array_holds_several_values(build):
    index = build(tags=[["a"], []], written=['["x", "y"]', "['y']"])
    index.add([{"id": 1, "tags": ["b", "a"]}])
    assert kept(index, "tags=a") == kept(index, "written=y") == "01"
    index.add([{"id": 0, "tags": []}])
    assert kept(index, "tags=") == kept(index, "written=x") == "0"


def test_masking_spares_dates(build):
    masking = {"options": ReadingOptions(mask=True), "date_column": "Opened"}
    index = build(masking, opened=["2024-01-31 10:00", "01.02.2024"], phone=["5551234567", ""])
    assert kept(index, "opened<2024-02") == kept(index, "phone=LONG_NUMBER") == "0"


def test_labels_that_are_records_answer_by_name(build):
    index = build(labels=[[{"name": "a", "hue": 1}, {"name": "b", "hue": 2}], []])
    assert (kept(index, "labels=b"), kept(index, "labels!=b")) == ("0", "1")
    index.add([{"id": 0, "labels": []}])
    assert kept(index, "labels=b") == ""


def test_a_type_that_was_given_outlasts_a_repeat_and_a_rebuild(build):
    index = build(due=["13/01/2024", "01/02/2024", "soon", "later", "never"])
    for _ in range(2):
        index.set_columns({"due": "date"})
        assert kept(index, "due=2024-02-01") == "1"
    index.set_columns({"due": "month-first"})
    assert kept(build(due=["01/02/2024"]), "due=2024-01-02") == "0"
    with pytest.raises(SkipThoughtError, match="no column 'dew'"):
        index.set_columns({"dew": "date"})
