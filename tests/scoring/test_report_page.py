from skipthought_tf.scoring.report_page import plot_curves


def test_a_panel_marks_the_untrained_and_the_published_score_beside_the_curve():
    def scores(pearson):
        return {"sick": {"pearson": pearson, "mse": 9}, "stsb": {"pearson": None}}

    points = {0: scores(0.1), 100: scores(0.2), 400: {}, 1600: scores(0.4)}
    result = {
        "scores": scores(0.4),
        "published": {"scores": {"sick": {"pearson": 0.8}}},
        "curve": [{"sentences": seen, "scores": each} for seen, each in points.items()],
    }
    sick, undefined, key = plot_curves({"bi-T-skip/random": result}).axes
    assert {line.get_marker(): line.get_xydata().tolist() for line in sick.lines} == {
        "o": [[25, 0.1]],
        ".": [[100, 0.2], [1600, 0.4]],
        "*": [[6400, 0.8]],
    }
    labels = [label.get_text() for label in sick.get_xticklabels()]
    assert labels == ["untrained", "100", "1k", "paper"]
    assert not any(line.get_xydata().size for line in undefined.lines)
    assert key.get_legend().get_texts()[0].get_text() == "bi-T-skip/random"
