import json
import statistics
import zlib

import numpy as np
import pytest
from scipy import stats

from skipthought_tf import SkipThoughtError, compare, evaluate
from skipthought_tf.scoring.comparison import Comparison
from skipthought_tf.scoring.datasets.labelled import ScoredPairs
from skipthought_tf.scoring.significance import difference_over_seeds
from skipthought_tf.scoring.tables import Table
from tests.scoring.toy_data import Constant, pair

ROWS, RESAMPLES, TRIALS = 400, 100, 400


def simulated_methods(generator, seeds, seed_deviation, row_deviation, gap=0.0):
    """Return two methods' bootstrap samples of accuracy, on one draw of test rows.

    Rows differ in difficulty, seeds in skill, and each method has rows that suit it.
    """
    resamples = generator.integers(ROWS, size=(1 + RESAMPLES, ROWS))
    resamples[0] = np.arange(ROWS)
    difficulty, methods = generator.normal(size=ROWS), []
    for count, mean in zip(seeds, (gap, 0.0), strict=True):
        skill = generator.normal(mean, seed_deviation, (count, 1))
        suitability = generator.normal(0, row_deviation, ROWS)
        correct = skill + suitability + generator.normal(0, 0.3, (count, ROWS)) > difficulty
        methods.append(100 * correct[:, resamples].mean(axis=2))
    return methods


def share_called_different(*arguments, **options):
    generator = np.random.default_rng(0)
    trials = (simulated_methods(generator, *arguments, **options) for _ in range(TRIALS))
    return np.mean([difference_over_seeds(*methods).p_value < 0.05 for methods in trials])


@pytest.mark.parametrize(
    ("seeds", "seed_deviation", "row_deviation"),
    [((3, 3), 0.3, 0), ((3, 3), 0, 1), ((3, 3), 0.1, 0.5), ((2, 2), 0.3, 0), ((5, 3), 0.2, 0.2)],
)
def test_equally_good_methods_are_rarely_called_different(seeds, seed_deviation, row_deviation):
    assert share_called_different(seeds, seed_deviation, row_deviation) <= 0.07


def test_a_real_gap_is_found():
    """The gap is about 11 points of accuracy, and a seed's deviation about 2."""
    assert share_called_different((3, 3), 0.05, 0.2, gap=0.3) > 0.9


def test_without_noise_from_the_rows_it_is_welchs_test():
    first, second = np.array([70.0, 74, 75]), np.array([66.0, 67, 69, 70])
    found = difference_over_seeds(*(np.tile(each[:, None], 9) for each in (first, second)))
    expected = stats.ttest_ind(first, second, equal_var=False)
    assert found == pytest.approx((5, *expected.confidence_interval(), expected.pvalue))


def test_without_noise_from_the_seeds_it_is_a_normal_test_of_the_rows():
    gaps = np.array([2.0, 1, 3, 2, 0, 4])
    found = difference_over_seeds(np.tile(50 + gaps, (3, 1)), np.full((1, 6), 50.0))
    assert found.p_value == pytest.approx(2 * stats.norm.sf(2 / gaps.std()))


def test_a_table_of_many_columns_rarely_has_any_false_mark():
    generator = np.random.default_rng(0)

    def seeds():
        return [
            {str(task): {"f1": np.full(3, generator.normal())} for task in range(10)} for _ in "abc"
        ]

    frames = [Comparison({"a": seeds(), "b": seeds()}, "a").to_frame() for _ in range(60)]
    assert sum(frame.significant.any() for frame in frames) <= 5
    assert sum((frame.p_value < 0.05).any() for frame in frames) > 10


class RandomWords:
    """Sums random word vectors, so that a seed matters and more dimensions are better."""

    def __init__(self, dimension, seed):
        self.dimension, self.seed = dimension, seed

    def encode(self, sentences):
        return np.array([sum(map(self._vector, each.split())) for each in sentences])

    def _vector(self, word):
        generator = np.random.default_rng([self.seed, zlib.crc32(word.encode())])
        return generator.normal(size=self.dimension)


@pytest.fixture(scope="module")
def task():
    generator = np.random.default_rng(0)
    first, second = zip(*(pair(generator, row % 5).split("\t") for row in range(100)), strict=True)
    pairs = ScoredPairs(list(first), list(second), [float(row % 5) for row in range(100)])
    return {"labelled": pairs, "quick": True}


@pytest.fixture(scope="module")
def comparison(task):
    methods = {
        "narrow": [RandomWords(3, seed) for seed in range(3)],
        "narrow again": (RandomWords(3, seed) for seed in range(3, 6)),
        "wide": [RandomWords(64, seed) for seed in range(3)],
        "wide, once": RandomWords(64, 0),
        "flat": [Constant(), Constant()],
    }
    return compare(methods, tf_idf=True, **task)


def test_the_mean_and_deviation_are_those_of_each_seeds_own_report(comparison, task):
    reports = [evaluate(RandomWords(3, seed), tf_idf=False, **task) for seed in range(3)]
    scores = [report.scores["labelled"]["pearson"] for report in reports]
    row = comparison.to_frame().iloc[0]
    assert (row.method, row.task, row.metric, row.scores) == (
        "narrow",
        "labelled",
        "pearson",
        scores,
    )
    cell = f"{statistics.mean(scores):.3f} ± {statistics.stdev(scores):.3f}"
    assert f"| narrow | 3 | {cell} |" in comparison.to_markdown()
    assert f"<td>{cell}</td>" in comparison._repr_html_()
    assert cell in repr(comparison)


def test_only_a_gap_over_several_seeds_is_marked(comparison):
    frame = comparison.to_frame()
    assert set(frame.query("significant and task == 'labelled'").method) == {"wide", "TF-IDF"}
    assert not frame.query("method == 'narrow again'").significant.any()
    assert frame.query("method == 'wide, once'").p_value.isna().all()
    assert "Nothing is tested against 'wide, once'" in comparison.notes[2]
    assert comparison.cells("wide")["labelled+probe", "mse"].endswith("(+)")
    assert comparison.cells("flat")["labelled", "pearson"] == "undefined"
    assert json.loads(json.dumps(comparison.to_json(), allow_nan=False))["reference"] == "narrow"


def test_a_copy_is_not_another_seed(task, caplog):
    narrow, wide = RandomWords(2, 0), RandomWords(64, 0)
    frame = compare({"a": [narrow] * 3, "b": [wide] * 3}, reference="b", **task).to_frame()
    assert (set(frame.seeds), frame.significant.any()) == ({1}, False)
    assert frame.difference[0] < 0
    assert "include copies" in caplog.text


@pytest.mark.parametrize(
    ("methods", "options", "message"),
    [
        ([Constant()], {}, "Expected a dict"),
        ({"a": []}, {}, "'a' has no models"),
        ({"a": [Constant()], "b": ["nowhere"]}, {}, "nowhere"),
        ({"a": [Constant()]}, {"reference": "b"}, "not one of"),
        ({"a": [Constant()]}, {"baselines": {}}, "as another method"),
        ({"BM25": [Constant()]}, {"tf_idf": True}, "reserved"),
    ],
)
def test_a_wrong_request_is_refused_before_any_scoring(methods, options, message):
    with pytest.raises(SkipThoughtError, match=message):
        compare(methods, "no benchmarks here", **options)


def test_a_name_stays_text_in_every_format():
    table = Table([["Method", "ρ"], ["[a|b]\n<i>_x_ 5% & next_one", "1 ± 2"]], ["*a*\nb"])
    assert table.to_markdown().splitlines()[2:] == [
        r"| \[a\|b\] \<i\>\_x\_ 5% \& next_one | 1 ± 2 |",
        "",
        r"\*a\* b",
    ]
    assert table.to_latex().splitlines() == [
        r"\begin{tabular}{lc}",
        r"\toprule",
        r"Method & $\rho$ \\",
        r"\midrule",
        r"{[}a\textbar{}b] \textless{}i\textgreater{}\_x\_ 5\% \& next\_one & 1 $\pm$ 2 \\",
        r"\bottomrule",
        r"\end{tabular}",
        "% *a* b",
    ]
    assert "<i>" not in table.to_html()
