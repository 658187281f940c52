"""The JSON routes, through the clients that people use, and while the index changes."""

import json
import runpy
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import quote

import numpy as np
import openai
import pytest

import skipthought_tf as st
from skipthought_tf.search.server import openapi
from tests.search.server.serving import ODD_ID, serving
from tests.support import run

ROOT = Path(__file__).parents[3]
TEXTS = ["The printer jams.", "Málaga 東京 🔥", "The cat saw the old owl."]
PREDICT = "/v1/models/tickets:predict"


def openai_client(client):
    return openai.OpenAI(base_url=f"{client.base_url}v1", api_key="unused", max_retries=0)


def rest_request(client, model):
    script = runpy.run_path(str(ROOT / "saved_models" / "rest_request.py"))
    return script["encode"](TEXTS, client.base_url.netloc.decode(), model)


@pytest.mark.parametrize(
    "asked",
    [
        {"q": "printer paper"},
        {"q": "pasword", "where": ["status=open", "created>=2024-01-20"], "top": 3},
        {"like": ODD_ID, "top": 2},
        {"q": "printer", "sort": "-created", "offset": 3},
    ],
)
def test_search_answers_as_the_command_prints(asked, client, site, capsys):
    flags = [
        f"--{'query' if name == 'q' else name}={each}"
        for name, value in asked.items()
        for each in (value if name == "where" else [value])
    ]
    assert run("search", site / "tickets", site / "index", *flags, "--json") == 0
    answer = client.get("/search", params={"q": "", "like": "", "where": "", "top": "", **asked})
    assert answer.json() == json.loads(capsys.readouterr().out)
    assert answer.json()["hits"]
    assert client.post("/search", json={"like": None, **asked}).json() == answer.json()


def test_a_program_gets_documents_duplicates_and_counts(client, index, ticket_table):
    document = client.get(f"/documents/{quote(ODD_ID, safe='')}").json()
    assert (document["document_id"], document["text"]) == (ODD_ID, index.text(ODD_ID))
    assert client.get("/documents/T-999").status_code == 404

    groups = [[hit.document_id for hit in group] for group in index.duplicates(threshold=0.3)]
    for offset, has_more in [(0, True), (len(groups) - 1, False)]:
        answer = client.get(f"/duplicates?threshold=0.3&top=1&offset={offset}").json()
        assert [[hit["document_id"] for hit in group] for group in answer["groups"]] == [
            groups[offset]
        ]
        assert answer["has_more"] == has_more

    answer = client.get("/filters?q=camera&where=status=open").json()
    statuses = ticket_table[ticket_table.body.str.contains("camera")].status
    assert answer["counts"]["status"] == statuses.value_counts().to_dict()
    assert answer["columns"]["created"] == "date"


def test_openapi_describes_the_parameters_and_the_answers(client):
    described = client.get("/openapi.json").json()
    schemas, paths = described["components"]["schemas"], described["paths"]
    for path, asked in [
        ("/search", "/search?q=printer&sections=true"),
        ("/filters", "/filters"),
        ("/duplicates", "/duplicates"),
        ("/documents/{document_id}", "/documents/T-1"),
    ]:
        schema = paths[path]["get"]["responses"]["200"]["content"]["application/json"]["schema"]
        name, answer = schema["$ref"].rpartition("/")[2], client.get(asked)
        assert schemas[name]["properties"].keys() == answer.json().keys()
        getattr(openapi, name).model_validate_json(answer.text, strict=True, extra="forbid")
    body = paths["/search"]["post"]["requestBody"]["content"]["application/json"]["schema"]
    assert {each["name"] for each in paths["/search"]["get"]["parameters"]} == {*body["properties"]}
    assert {"q", "like", "where", "top", "offset", "sort", "correct"} < {*body["properties"]}


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("/search", {"q": ["a"]}, "q is not valid"),
        ("/search", {"q": "a", "where": {"status": "open"}}, "status=open"),
        ("/search", {"query": "a"}, "'query'"),
        ("/search?top=3", {"q": "a"}, "none in the URL"),
        ("/search", {"like": "T-1", "sort": "created"}, "cannot be sorted"),
        ("/filters", {"columns": "team"}, "no column 'team'"),
        ("/duplicates", {"threshold": 2}, "at most 1"),
    ],
)
def test_a_mistaken_body_is_told_its_cause(path, body, cause, client):
    answer = client.post(path, json=body)
    assert answer.status_code == 400
    assert cause in answer.json()["error"]


@pytest.mark.parametrize(
    ("query", "status", "cause"),
    [
        ("", 400, "Give q=TEXT"),
        ("q=a&like=T-1", 400, "not both"),
        ("q=a&q=b", 400, "only once"),
        ("q=a&wher=status=open", 400, "'wher'"),
        ("q=a&where=team=x", 400, "no column 'team'"),
        ("like=T-999", 404, "'T-999'"),
        *((f"q=a&top={top}", 400, "1 to 100") for top in (0, 101, "ten")),
        pytest.param("q=" + "a" * 50_001, 400, "50,000", id="long query"),
        pytest.param("q=a&where=status=" + "a" * 1000, 400, "1,000", id="long filter"),
        pytest.param("q=a" + "".join(f"&where=id={n}" for n in range(101)), 400, "100", id="many"),
    ],
)
def test_a_mistaken_search_is_told_its_cause(query, status, cause, client, site):
    answer = client.get(f"/search?{query}")
    assert answer.status_code == status
    assert cause in answer.json()["error"]
    assert str(site) not in answer.text


def test_an_empty_query_finds_nothing_unless_it_is_sorted(client, ticket_table):
    assert client.get("/search?q=").json()["hits"] == []
    listed = client.get("/search?sort=id&where=status=open").json()
    assert listed["total"] == sum(ticket_table.status == "open")


def test_search_tells_what_a_filter_left_out(client):
    answer = client.get("/search?q=printer&where=created>=2024")
    assert "leaves out 1 " in json.loads(answer.headers["Skipthought-Warnings"])[0]


@pytest.mark.parametrize("form", [{}, {"encoding_format": "float"}], ids=["base64", "float"])
def test_the_openai_client_gets_the_models_vectors(form, client, site):
    model, create = st.load(site / "tickets"), openai_client(client).embeddings.create
    answer = create(input=TEXTS, model="text-embedding-3-small", **form)
    vectors = [each.embedding for each in answer.data]
    np.testing.assert_allclose(vectors, model.encode(TEXTS), atol=1e-6)
    assert [each.index for each in answer.data] == [0, 1, 2]
    assert (answer.model, answer.fingerprint) == ("tickets/1", model.fingerprint)
    raw = create(input=TEXTS[0], model="tickets/1", encoding_format="base64")
    assert [type(each.embedding) for each in raw.data] == [str]
    assert raw.usage.total_tokens == len(model.analyser.tokenize(TEXTS[:1]).lists()[0])


@pytest.mark.parametrize(
    ("changes", "status", "cause"),
    [
        ({"input": []}, 400, "one or more"),
        ({"input": ["a", ""]}, 400, r"input\[1\] cannot be an empty"),
        ({"input": [[1, 2]]}, 400, "check_embedding_ctx_length"),
        ({"input": ["a", None]}, 400, r"input\[1\]"),
        ({"input": ["a"] * 2049}, 400, "2,048"),
        ({"input": "a" * 4_000_000}, 413, "4,000,000"),
        ({"dimensions": 3}, 400, "--dimension"),
        ({"encoding_format": "int8"}, 400, "base64"),
        ({"model": "tickets/2"}, 404, "Only version 1"),
    ],
)
def test_the_openai_client_is_told_its_mistake(changes, status, cause, client):
    with pytest.raises(openai.APIStatusError, match=cause) as refused:
        openai_client(client).embeddings.create(**{"input": "a", "model": "tickets", **changes})
    assert (refused.value.status_code, refused.value.type) == (status, "invalid_request_error")


def test_a_text_without_words_gets_a_vector_of_length_one(client, site):
    assert not st.load(site / "tickets").encode(["?!"]).any()
    answer = openai_client(client).embeddings.create(input=["?!", TEXTS[0], " "], model="tickets")
    lengths = np.linalg.norm([each.embedding for each in answer.data], axis=1)
    np.testing.assert_allclose(lengths, 1, atol=1e-6)
    assert answer.wordless == 2


def test_both_protocols_describe_the_model(client, site):
    models = openai_client(client).models
    (listed,) = models.list()
    assert listed.id == models.retrieve(listed.id).id == "tickets/1"
    with pytest.raises(openai.NotFoundError) as refused:
        models.retrieve("books")
    assert "tickets" in refused.value.body
    for path in ("/v1/models/tickets", "/v1/models/tickets/versions/1"):
        (status,) = client.get(path).json()["model_version_status"]
        assert (status["version"], status["state"]) == ("1", "AVAILABLE")
        described = client.get(f"{path}/metadata").json()["metadata"]["signature_def"]
        signature = described["signature_def"]["serving_default"]
        sizes = [each["size"] for each in signature["outputs"]["vectors"]["tensor_shape"]["dim"]]
        assert sizes == ["-1", str(st.load(site / "tickets").dimension)]
        assert signature["inputs"]["sentences"]["dtype"] == "DT_STRING"
    assert client.get("/v1/models/tickets/versions/2/metadata").status_code == 404


def test_the_manuals_example_runs(client):
    example = (ROOT / "docs" / "serve.md").read_text().split("```py\n")[1].split("```")[0]
    names = {}
    exec(example.replace("http://127.0.0.1:8000/", str(client.base_url)), names)
    assert any(names["answer"].data[0].embedding)


def test_predict_takes_each_of_tf_servings_forms(client, site):
    expected = st.load(site / "tickets").encode(TEXTS)
    np.testing.assert_array_equal(np.float32(rest_request(client, "tickets")), expected)
    for key, body in [
        ("predictions", {"instances": [{"sentences": text} for text in TEXTS]}),
        ("outputs", {"inputs": TEXTS, "signature_name": "serving_default"}),
        ("outputs", {"inputs": {"sentences": TEXTS}}),
    ]:
        # With no Content-Type of JSON, as from `curl -d`.
        answer = client.post("/v1/models/tickets/versions/1:predict", content=json.dumps(body))
        np.testing.assert_array_equal(np.float32(answer.json()[key]), expected)
        assert answer.json()["model"] == "tickets/1"


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("/v1/models/books:predict", b'{"instances": ["a"]}', 404, "'tickets'"),
        ("/v1/models/tickets/versions/2:predict", b'{"instances": ["a"]}', 404, "version 1"),
        (PREDICT, b'{"instances": ["a"], "signature_name": "tokenize"}', 400, "serving_default"),
        (PREDICT, b'{"instances": [1]}', 400, "instances[0]"),
        (PREDICT, b'{"instances": ["\xff"]}', 400, "UTF-8"),
        (PREDICT, b"{}", 400, "instances or inputs"),
        (PREDICT, b"[]", 400, "object"),
    ],
)
def test_predict_refuses_in_tf_servings_form(path, body, status, cause, client):
    answer = client.post(path, content=body)
    assert answer.status_code == status
    assert cause in answer.json()["error"]


def test_a_papers_preset_is_served_without_an_index(trimmed_model):
    expected = st.load(trimmed_model).encode(TEXTS)
    lengths = np.linalg.norm(expected, axis=1, keepdims=True)
    assert not np.allclose(lengths, 1, atol=0.01)
    with serving(trimmed_model / "1") as client:
        np.testing.assert_allclose(rest_request(client, "trimmed"), expected, atol=1e-6)
        answer = openai_client(client).embeddings.create(input=[*TEXTS, "owl " * 600], model="x")
        vectors = [each.embedding for each in answer.data[:3]]
        np.testing.assert_allclose(vectors, expected / lengths, atol=1e-5)
        assert answer.truncated == 1
        assert "trimmed/1" in client.get("/").text
        assert "without an index" in client.get("/search?q=a").json()["error"]
        assert client.get("/healthz").json() == {"status": "ok"}


def test_the_server_starts_beside_a_half_copied_and_an_empty_version(own_site):
    model = own_site / "tickets"
    (shutil.copytree(model / "1", model / "2") / "saved_model.pb").unlink()
    (model / "7").mkdir()
    with serving(model, own_site / "index") as client:
        assert client.get("/search?q=printer").json()["hits"]
        assert client.post("/v1/embeddings", json={"input": "a"}).json()["model"] == "tickets/1"


def test_an_index_of_sentences_is_served(site, tmp_path):
    st.SearchIndex.build(site / "tickets", ["The printer jams. The card failed."], tmp_path / "s")
    with serving(site / "tickets", tmp_path / "s") as client:
        (hit,) = client.get("/search?q=card&top=1").json()["hits"]
        assert hit["text"] == "The card failed."
        for asked in ({"q": "card"}, {"doc": hit["document_id"], "q": "card"}):
            assert "The card failed." in client.get("/", params=asked).text
        opened = client.get("/", params={"doc": hit["document_id"], "sentence": hit["text"]})
        assert '<mark id="match">The card failed.</mark>' in opened.text
        assert client.get("/").status_code == client.get("/?view=duplicates").status_code == 200


def test_no_request_fails_while_the_index_and_the_model_change(own_site, ticket_table):
    model, done = own_site / "tickets", threading.Event()
    writer, before = st.DocumentIndex(model, own_site / "index"), st.load(model).encode(TEXTS)

    def keep_asking(path):
        statuses = set()
        while not done.wait(0.05):
            statuses.add(client.get(path).status_code)
        return statuses

    def found(query):
        return [hit["document_id"] for hit in client.get(f"/search?q={query}").json()["hits"]]

    paths = ["/search?q=printer&where=status=open", "/?like=T-1", "/?view=duplicates", "/healthz"]
    with serving(model, own_site / "index") as client, ThreadPoolExecutor(len(paths)) as pool:
        st.export_model(model, dimension=16)
        statuses = pool.map(keep_asking, paths)
        try:
            assert "doc=copy" in client.get("/?view=duplicates").text
            writer.add([{"id": "new", "title": "Quokka", "body": "A quokka.", "status": "late"}])
            assert found("quokka")[0] == "new"
            assert "status=late" in client.get("/").text
            writer.sync(ticket_table[:-1])
            assert "new" not in found("quokka")
            assert "doc=copy" not in client.get("/?view=duplicates").text
            writer.reindex()
            shutil.rmtree(model / "1")
            assert found("toner") == [hit.document_id for hit in writer.search("toner")[0]] != []
        finally:
            done.set()
        assert list(statuses) == [{200}] * len(paths)
        answer = client.post(PREDICT, json={"instances": TEXTS}).json()
    assert answer["model"] == "tickets/1"
    np.testing.assert_array_equal(np.float32(answer["predictions"]), before)
