"""The rules for documents, and the keyword terms that are made with them."""

import json

import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

from skipthought_tf.text.analyser import Analyser
from tests.text.hard_texts import TEXTS

ANALYSER = Analyser()
STRINGS = TEXTS.map(lambda text: text.decode(errors="surrogateescape"))


@pytest.mark.parametrize(
    ("spellings", "expected"),
    [
        (["DISK_IS_FULL", "diskIsFull", "__disk_is_full__"], "disk is full diskisfull"),
        (["XMLParser", "xml_parser"], "xml parser xmlparser"),
        (["utf8Decode"], "utf8 decode utf8decode"),
        (["EC2Instance"], "ec2 instance ec2instance"),
        (["größe_ändern"], "grosse andern grosseandern"),
        (["NET-207", "net_207"], "net 207 net207"),
        (["iPad mRNA URLs well-known"], "ipad mrna urls well known"),
        (["v3.10.4.", "(v 3.10.4)"], "v 3.10 3.10.4"),
        (["0.05, 2. 7"], "0.05 2 7"),
        (["C, C++11, F# and issue#4"], "c c++ 11 f# and issue 4"),
        (
            ["Málaga İzmir Łódź", "MALAGA izmir lodz", "Ma\u0301laga Izmir Lódz"],
            "malaga izmir lodz",
        ),
        (["ΟΔΌΣ", "οδος"], "οδοσ"),
        (["한글", "\u1112\u1161\u11ab\u1100\u1173\u11af", "하\u11ab글"], "한 글"),
        (["мой ёж"], "мой еж"),
        (["ok🔥👍🏽 🇫🇷™"], "ok 🔥 👍 🇫🇷"),
        (["ni&ntilde;o", "ni&#241;o", "ni&#xF1;o", "ni<b>ñ</b>o"], "nino"),
        (["&Zcaron;ilina", "&zcaron;ilina"], "zilina"),
        (["p = &target;"], "p target"),
        (["&#26481;&amp;&nope;"], "東 nope"),
        (
            [
                "<!DOCTYPE html><style>p {color: red}</style><p class=a>No&nbsp;mail</p><br/>",
                '<FONT face="Arial">No</FONT><TD nowrap>mail<!-- Say more --></TD>',
                '<span>No</span><span>mail</span><input type="text" disabled>',
                '<p data-empty><a href="/inbox" download translate>No mail</a>',
            ],
            "no mail",
        ),
        (["a < b, c > d List<Table> <select> &lt;p&gt;"], "a b c d list table select p"),
        (["a <b and c> d"], "a b and c d"),
        (["Run\n>>> f(1)"], "run f 1"),
        (["> all quoted"], "all quoted"),
    ],
)
def test_each_spelling_gives_these_tokens(spellings, expected):
    assert ANALYSER.tokenize(spellings).lists() == [expected.split()] * len(spellings)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Down\n- [ ] Call Bo\nagain", "down | call bo | again"),
        ("Down\n\nOn Monday, Ann wrote:\n> Why?\n>\n", "down | on monday ann wrote why"),
        ("Down\r\n-- \r\nAnn\r\n", "down | ann"),
        ("Down\n--\nAnn\n\n> Why?", "down | ann why"),
        ("Down \ue000 again", "down again"),
    ],
)
def test_boilerplate_is_marked_for_a_model_and_whole_for_keywords(text, expected):
    assert ANALYSER.tokens(text) == expected.replace("|", "<eos>").split()
    assert ANALYSER.words(text) == expected.replace("|", "").split()


def test_every_emoji_is_a_token_but_for_signs_and_bullets():
    emoji = regex.findall(r"\p{Emoji}(?<!\p{Emoji_Modifier})", "".join(map(chr, range(128, 2**17))))
    assert [each for each in emoji if ANALYSER.terms(each) != [each]] == list("©®™ℹⓂ▪▫")


def test_terms_are_stems_then_exact_spellings_and_pairs_of_characters():
    terms = Analyser(language="es").terms("Canciones del río 東京 x 都")
    assert terms == ["cancion", "del", "rio", "東", "京", "x", "都", "río", "東京"]
    assert Analyser(language="xx").terms("Retrying") == ["retrying"]


def test_keywords_are_not_cut_where_a_models_tokens_are():
    text = "word " * 110_000 + "last"
    assert len(ANALYSER.tokens(text)) == ANALYSER.rules.max_tokens
    assert ANALYSER.terms(text)[-1] == next(ANALYSER.terms_of([text]))[-1] == "last"


def test_spans_point_into_the_original():
    text = "<p>ﬁle İs caf&eacute;s</p> openURL 東京"
    assert [(term, text[start:end]) for term, start, end in ANALYSER.spans(text)] == [
        *(("file", "ﬁle"), ("is", "İs"), ("cafe", "caf&eacute;s")),
        *(("open", "open"), ("url", "URL"), ("openurl", "openURL"), ("東", "東"), ("京", "京")),
        *(("cafés", "caf&eacute;s"), ("東京", "東京")),
    ]


@given(st.lists(STRINGS, max_size=4))
def test_every_call_gives_the_same_terms(texts):
    spans = list(map(ANALYSER.spans, texts))
    expected = list(map(ANALYSER.terms, texts))
    assert list(ANALYSER.terms_of([*texts, " " * 20_000])) == [*expected, []]  # A large batch.
    assert [[span.term for span in each] for each in spans] == expected
    for text, each in zip(texts, spans, strict=True):
        assert all(0 <= start < end <= len(text) for _, start, end in each)


def test_it_is_stored_as_json():
    analyser = Analyser(language="de")
    assert Analyser.from_json(json.loads(json.dumps(analyser.to_json()))) == analyser
