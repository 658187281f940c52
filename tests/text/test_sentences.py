import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skipthought_tf.text.sentences import split_document

STORY = [
    [
        "It was a dark night, and the rain did not stop for a moment.",
        '"Come in!" said Mr. J. Smith.',
        '"You are wet through.',
        "Won't you sit down by the fire?\"",
    ],
    ["'Thank you.", "I paid 3.50 for the cab.'", "Oh! what a night it was."],
]


@pytest.mark.parametrize("width", [30, 45, 72, 1000])
def test_wrapping_does_not_matter_and_speeches_are_split(width):
    text = "\n\n".join(textwrap.fill(" ".join(paragraph), width) for paragraph in STORY)
    assert split_document(text) == STORY


def test_a_paragraph_on_each_line():
    assert split_document("\n".join(map(" ".join, STORY))) == STORY


@pytest.mark.parametrize(
    "lines",
    [
        ["`` who is it ? '' he asked .", "mr. smith did n't say .", "`` go ! now ! ''"],
        ["The first one.", "The second one.", "A third"],
        ["a dog runs on the grass", "a cat sits on the fence", "a bird flies over them"],
        ["hi", "my order has not come and i need it by friday", "ok. thanks", "bye", "wait"],
        ["the lift is stuck again", "look at example.org now", "thanks i will do that"],
    ],
    ids=["bookcorpus", "punctuated", "captions", "chat", "address"],
)
def test_one_sentence_on_each_line(lines):
    assert split_document("\n".join(lines)) == [[line] for line in lines]


@pytest.mark.parametrize(
    ("sentences", "language"),
    [
        (["Sie kam am 9. Mai in die Poststr. Nr. 2 bzw. Nr. 4.", "„Wo?“ fragte er."], "de"),
        (["आज मौसम बहुत अच्छा है।", "हम सब बाहर घूमने जा रहे हैं।"] * 3, None),
        (["hi all.", "the lift is stuck.", "I need some help.", "please hurry"], None),
        (["the wing stalls at Mach 2 .", "the flow then leaves it ."] * 3, None),
    ],
)
@pytest.mark.parametrize("width", [40, 1000])
def test_other_languages_and_lower_case_prose(sentences, language, width):
    assert split_document(textwrap.fill(" ".join(sentences), width), "auto", language) == [
        sentences
    ]


def test_paragraphs_whose_stops_stand_apart():
    assert split_document("on wings .\n\nit stalls . we say why .") == [
        ["on wings ."],
        ["it stalls .", "we say why ."],
    ]


def test_a_named_layout_overrides_the_guess():
    assert split_document("One. Two\nthree.", "lines") == [["One. Two"], ["three."]]
    assert split_document("One.\nTwo.", "prose") == [["One.", "Two."]]


def test_a_very_long_paragraph_is_split_like_a_short_one():
    sentences = [*STORY[0] * 50, "And on" + " and on" * 1000 + ".", *STORY[1] * 50]
    assert split_document(" ".join(sentences)) == [sentences]


def test_sentences_with_no_spaces_are_split():
    assert split_document("你好。再见。") == [["你好。", "再见。"]]


@given(
    st.lists(
        st.sampled_from([*"\"'_ \n.!?。", "Mr", "He", "it", ". "]) | st.characters(codec="utf-8")
    ),
    st.sampled_from(["auto", "prose", "lines"]),
)
def test_no_text_is_lost_and_no_sentence_is_blank(pieces, layout):
    text = "".join(pieces)
    sentences = [sentence for paragraph in split_document(text, layout) for sentence in paragraph]
    assert "".join(sentences).replace(" ", "") == "".join(text.split())
    assert all(sentence.strip() for sentence in sentences)
