import logging

from skipthought_tf.cli import info
from skipthought_tf.cli.main import main
from skipthought_tf.progress import progress_bar


def test_a_message_does_not_share_a_line_with_a_progress_bar(monkeypatch, capsys):
    def work(arguments):
        with progress_bar(total=2, desc="Training"):
            logging.getLogger("skipthought_tf").info("Scoring step 500")

    monkeypatch.setattr(info, "run", work)
    monkeypatch.setattr(logging.getLogger("skipthought_tf"), "handlers", [])
    try:
        assert main(["info", "model"]) == 0
    finally:
        logging.getLogger("skipthought_tf").setLevel(logging.WARNING)
    lines = capsys.readouterr().err.splitlines()
    assert lines[-1].startswith("Training")
    assert "Scoring step 500" in lines
