import shlex

from fastapi.testclient import TestClient

import skipthought_tf
from tests.support import run


def test_the_demo_ends_with_articles_and_a_command_that_works(
    trimmed_model, tmp_path, capsys, monkeypatch
):
    encoder = skipthought_tf.load(trimmed_model)
    monkeypatch.setattr("skipthought_tf.api.demo.train_demo", lambda out: encoder)
    model = tmp_path / "my model"
    model.symlink_to(trimmed_model)
    monkeypatch.setattr("sys.argv", [".venv/bin/skipthought"])
    assert run("demo", "--out", model) == 0
    *_, race, command = capsys.readouterr().out.split("\n\n")
    assert race.count("[lee_background.cor:") == 2
    assert "Hobart" in race.partition("\n")[2]
    program, *arguments = shlex.split(command.splitlines()[-1])
    assert program == ".venv/bin/skipthought"

    def visit(server, sockets):
        print(TestClient(server.config.app, "http://localhost").get("/?q=yacht").text)

    monkeypatch.setattr("uvicorn.Server.run", visit)
    assert run(*arguments, "--port", 0) == 0
    assert "Hobart" in capsys.readouterr().out
