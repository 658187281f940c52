import json

import numpy as np
import pytest
import tensorflow as tf

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.scoring.datasets.captions import read_coco
from skipthought_tf.scoring.evaluation import check_data, evaluate
from skipthought_tf.scoring.protocols.image_ranking import ranking_outcome, ranks
from skipthought_tf.scoring.protocols.joint_space import MARGIN, ranking_loss
from tests.scoring.toy_data import BagOfWords, write_flickr8k


def test_the_loss_matches_a_loop():
    cosines = np.random.default_rng(0).uniform(-1, 1, (4, 4))
    images = [0, 1, 1, 2]
    expected = [
        sum(
            max(0, MARGIN - cosines[i, i] + cosines[i, j])
            + max(0, MARGIN - cosines[i, i] + cosines[j, i])
            for j in range(4)
            if images[i] != images[j]
        )
        for i in range(4)
    ]
    np.testing.assert_allclose(ranking_loss(tf.constant(images), tf.constant(cosines)), expected)


def test_ranks_match_a_sort():
    cosines = np.random.default_rng(0).uniform(size=(24, 8))
    images = np.arange(24) // 3
    annotation = np.array([1 + list(images[np.argsort(-cosines[:, i])]).index(i) for i in range(8)])
    search = np.array([1 + list(np.argsort(-cosines[s])).index(images[s]) for s in range(24)])
    np.testing.assert_equal(ranks(cosines, images), (annotation, search))
    scores = ranking_outcome(cosines, images).measure(np.arange(8))
    assert scores["search_r5"] == 100 * np.mean(search <= 5)
    assert scores["annotation_median_rank"] == np.median(annotation)


def test_ties_count_against_the_match():
    annotation, search = ranks(np.ones((6, 3)), np.arange(6) // 2)
    assert set(annotation) == {5}
    assert set(search) == {3}


def test_a_joint_space_is_learnt_and_added_to_sick(benchmarks, monkeypatch):
    monkeypatch.setattr("skipthought_tf.scoring.protocols.joint_space.DIMENSION", 64)
    monkeypatch.setattr("skipthought_tf.scoring.protocols.joint_space._PATIENCE", 1)
    write_flickr8k(benchmarks.parent / "flickr8k")
    report = evaluate(BagOfWords(), benchmarks, tasks=["sick", "flickr8k"])
    for estimates in report.estimates.values():
        assert estimates["flickr8k"]["search_r1"].value > 70
        assert estimates["flickr8k"]["annotation_median_rank"].value == 1
        assert estimates["sick+flickr8k"]["pearson"] != estimates["sick"]["pearson"]


@pytest.mark.parametrize(
    ("name", "message"),
    [("features.npz", "not a whole .npz"), ("Flickr8k.token.txt", "Flickr8k.token.txt")],
)
def test_a_cut_file_is_named(benchmarks, name, message):
    path = write_flickr8k(benchmarks / "flickr8k") / name
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(SkipThoughtError, match=message):
        check_data(benchmarks, tasks=["flickr8k"])


def test_coco_captions_are_joined_to_their_features_and_split_by_image(tmp_path):
    captions, features = tmp_path / "captions.json", tmp_path / "features.npz"
    images = [{"id": 100 + n, "file_name": f"{n}.jpg"} for n in range(30)]
    notes = [{"image_id": 100 + n % 30, "caption": f"{n % 30}\n"} for n in range(60)]
    captions.write_text(json.dumps({"images": images, "annotations": notes}))
    np.savez(features, names=[f"{n}.jpg" for n in range(30)], features=np.arange(30)[:, None])

    parts = read_coco(captions, features).values()
    assert [len(part) for part in parts] == [24, 3, 3]
    assert len({caption for part in parts for caption in part.sentences}) == 30
    for part in parts:
        assert part.features[part.image_of_sentence, 0].tolist() == list(map(int, part.sentences))

    np.savez(features, names=["0.jpg"], features=[[0]])
    with pytest.raises(SkipThoughtError, match="no features for 29 images"):
        read_coco(captions, features)
    captions.write_text("[]")
    with pytest.raises(SkipThoughtError, match="not COCO caption JSON"):
        read_coco(captions, features)
