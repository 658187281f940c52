import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skipthought_tf.text.masking import mask_private


@pytest.mark.parametrize(
    "address",
    [
        "ann&#64;shop.example",
        "ann&commat;shop&period;example",
        "ann&amp;#x40;shop.example",
        "a&#110;n@shop.example",
        "an<b>n</b>@shop.example",
        "ann<!-- no spam -->@<span class='a'>shop</span>.example",
        "ann%40shop.example",
        "ann%2540shop%2Eexample",
        "ann＠shop．example",
        "ann\u200b@shop.example",
        r"ann\@shop.example",
        r"ann\u0040shop.example",
        "o'hara@shop.example",
        "o’hara@bücher.example",
        "root@10.0.0.1",
    ],
)
def test_an_address_is_masked_however_it_is_written(address):
    assert mask_private(f"Q&amp;A: '{address}', 5%20.") == "Q&amp;A: 'EMAIL_ADDRESS', 5%20."


def test_only_the_address_leaves_a_tag_or_a_script_without_spaces():
    assert mask_private('<a href="mailto:a@b.example">') == '<a href="mailto:EMAIL_ADDRESS">'
    assert mask_private("请联系ann@b.example谢谢") == "请联系EMAIL_ADDRESS谢谢"


@pytest.mark.parametrize(
    "number",
    [
        *("555.010.9999", "1.800.555.0199", "01.23.45.67.89", "0475 12.34.56", "+32 2 123.45.67"),
        *(
            "4111-1111-1111-1111",
            "555&nbsp;010&nbsp;9999",
            "５５５－０１０－９９９９",
            "192.168.100.20",
        ),
        *("555<b>010</b>9999", "2024-13-45", "20240131"),
    ],
)
def test_a_long_number_is_masked(number):
    assert mask_private(f"Call {number}.") == "Call LONG_NUMBER."


@pytest.mark.parametrize(
    "kept",
    [
        *("2023-11-30", "30.11.2023", "11/30/2023 17:20:05", "2023-11-30 17:20:05.1234567+00:00"),
        *("Nov 30 2023 17:20", "2023-11-01 - 2023-11-30", "1999-2004", "20231130T172005Z"),
        *("6.1.7601", "11 10.0.22621.3007", "120.0.6099.109", "v10.20.30.40", "react@18.2.0"),
    ],
)
def test_dates_times_and_versions_stay(kept):
    assert mask_private(f"See {kept} (5550109999).") == f"See {kept} LONG_NUMBER)."


@given(st.text("ab1 .@%&#;<>\n＠"))
def test_an_address_is_masked_among_any_text_and_no_line_is_lost(noise):
    masked = mask_private(f"{noise} zed%40shop.example {noise}")
    assert "zed" not in masked and masked.count("\n") == 2 * noise.count("\n")


@pytest.mark.parametrize("piece", ["a'", "a.", "1.", "<b ", "<!--", "语", "%4"])
def test_time_is_linear_in_the_length(piece):
    started = time.process_time()
    mask_private(f"@ 5550109999 {piece * 50_000}")
    assert time.process_time() - started < 5
