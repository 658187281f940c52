"""Reading options: the unset value, the merge, and what is stored."""

import json

from skipthought_tf.text.readers.options import ReadingOptions


def test_an_option_at_its_default_value_overrides_a_remembered_one():
    remembered = ReadingOptions("body", layout="lines", format="csv", document_per="line")
    asked = ReadingOptions(layout="auto", format="auto", document_per="file")
    assert asked.over(remembered).given() == {**asked.given(), "text_column": "body"}
    assert ReadingOptions().over(remembered) == remembered


def test_masking_stays_on_and_says_so(caplog):
    assert ReadingOptions().over(ReadingOptions(mask=True)).mask
    assert not caplog.text
    assert ReadingOptions(mask=False).over(ReadingOptions(mask=True)).mask
    assert "Masking stays on" in caplog.text
    assert ReadingOptions(mask=True).over(ReadingOptions(mask=False)).mask


def test_stored_options_are_the_bytes_that_released_signatures_hash():
    released = (
        '{"text_column": null, "id_column": null, "encoding": null, "layout": "auto", '
        '"format": "auto", "document_per": "file", "mask": false'
    )
    for options in (ReadingOptions(), ReadingOptions(layout="auto", mask=False)):
        assert json.dumps(options.stored()) == released + "}"
        assert ReadingOptions.from_stored(options.stored()) == ReadingOptions()
    later = ReadingOptions(header=False, language="de")
    assert json.dumps(later.stored()) == released + ', "language": "de", "header": false}'


def test_only_another_reading_is_a_conflict():
    asked = ReadingOptions(document_per="file", layout="auto", mask=True)
    assert asked.conflicts_with(ReadingOptions(mask=True)) == []
    assert asked.conflicts_with(ReadingOptions(document_per="line")) == ["document_per", "mask"]
