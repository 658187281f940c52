import shlex

import skipthought_tf
from tests.support import run


def test_the_demo_ends_with_articles_and_a_command_that_works(
    trimmed_model, tmp_path, capsys, monkeypatch
):
    encoder = skipthought_tf.load(trimmed_model)
    monkeypatch.setattr("skipthought_tf.api.demo.train_demo", lambda out: encoder)
    model = tmp_path / "my model"
    model.symlink_to(trimmed_model)
    assert run("demo", "--out", model) == 0
    *_, race, command = capsys.readouterr().out.split("\n\n")
    assert race.count("[lee_background.cor:") == 2
    assert "Hobart" in race.partition("\n")[2]
    assert run(*shlex.split(command.partition(": skipthought ")[2])[:-2], "--duplicates") == 0
    assert "1.000  lee_background.cor:" in capsys.readouterr().out
