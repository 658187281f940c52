import pytest

from skipthought_tf.cli.main import main
from skipthought_tf.data.corpus import Corpus

TICKETS = """\
Case;Note;Answer
1;My order is late. Write to ann@mail.example today.;We are looking into it
2;The app fails.;We are looking into it
1;{long};We are looking into it
2;It shows an error again.;We are looking into it
3;;We are looking into it
""".format(long="Very " * 40 + "late.")


@pytest.fixture
def inbox(tmp_path):
    (tmp_path / "inbox").mkdir()
    (tmp_path / "inbox" / "tickets.csv").write_text(TICKETS)
    (tmp_path / "inbox" / ".DS_Store").write_text("")
    return str(tmp_path / "inbox")


def test_the_report_says_what_was_read_and_dropped(inbox, tmp_path, capsys):
    flags = ["--text-column", "note", "--id-column", "case", "--mask"]
    assert main(["prepare", inbox, "--out", str(tmp_path / "corpus"), *flags]) == 0
    report = capsys.readouterr().out
    assert "1 file: 2 documents, 5 sentences, 3 pairs" in report
    assert "1 hidden file, 1 row with no text" in report
    assert "cover 100.0%" in report
    assert "20.0% of sentences are over 30 tokens" in report
    assert "    My order is late.\n    Write to EMAIL_ADDRESS today." in report
    assert "ann" not in Corpus.open(tmp_path / "corpus").words


def test_the_report_names_unread_columns_and_files(tmp_path, capsys):
    rows = "Note,Body\nSeen by Ann,It is stuck. Help.\nSeen by Bob,It is out. Fix it."
    (tmp_path / "a.csv").write_text(rows)
    (tmp_path / "b.vtt").write_text("WEBVTT")
    assert main(["prepare", str(tmp_path), "--out", str(tmp_path / "corpus")]) == 0
    report = capsys.readouterr().out
    assert "Not read    the text in 'note'" in report
    assert "1 file (.vtt, subtitles" in report


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing", "--out", "corpus"], "missing does not exist"),
        (["inbox", "--out", "inbox"], "is left alone"),
        (["inbox/tickets.csv", "--out", "corpus", "--text-column", "body"], "one of: case, note"),
    ],
)
def test_a_mistake_gets_one_message(inbox, tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    assert main(["prepare", *arguments, "--quiet"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert [path.name for path in tmp_path.iterdir()] == ["inbox"]


@pytest.mark.parametrize("flags", [(), ("--text-column", "missing")])
def test_control_codes_in_names_never_reach_the_terminal(flags, tmp_path, capsys):
    rows = "".join(f"It is {n}. It is late. Go. Now.,Some more prose is here\n" for n in range(9))
    table = tmp_path / "\x1b[2Ja.csv"
    table.write_text(f"text,\x1b[31mnotes\n{rows}")
    main(["prepare", str(table), "--out", str(tmp_path / "corpus"), *flags])
    shown = "".join(capsys.readouterr())
    assert "notes" in shown
    assert "\x1b" not in shown
