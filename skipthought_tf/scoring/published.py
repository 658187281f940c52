"""Published scores, kept apart from anything that this package measures.

Table 2 of Tang et al., "Trimming and Improving Skip-thought Vectors" (2017). All models were
trained on BookCorpus. The `kiros-` rows are those that it quotes from Kiros et al. (2015).
"""

REFERENCE_ROW = "bi-T-skip/word2vec"

# Columns: SICK r, rho and MSE; MRPC accuracy and F1; MR, CR, SUBJ, MPQA and TREC accuracy.
_TABLE_2 = """
bi-T-skip-plain/word2vec   0.8408 0.7649 0.2994 75.3 83.0 76.1 80.3 92.3 87.5 86.6
uni-T-skip-plain/word2vec  0.8349 0.7629 0.3084 73.7 81.9 75.7 82.1 91.3 87.4 86.4
C-T-skip-plain/word2vec    0.8518 0.7808 0.2802 75.7 83.0 76.8 83.2 92.8 88.4 87.5
bi-skip/word2vec           0.8385 0.7618 0.3028 73.9 82.0 75.7 81.4 92.1 87.2 88.4
uni-skip/word2vec          0.8344 0.7586 0.3098 73.6 81.6 76.2 81.8 92.2 87.6 87.0
C-skip/word2vec            0.8492 0.7738 0.2844 74.6 82.3 77.0 83.0 92.7 87.9 89.2
bi-T-skip/random           0.8336 0.7612 0.3112 73.2 81.3 69.7 76.0 89.6 83.5 86.6
uni-T-skip/random          0.8293 0.7555 0.3180 72.5 81.0 67.3 74.9 89.0 81.1 83.6
C-T-skip/random            0.8458 0.7755 0.2902 74.7 82.1 70.4 76.7 90.4 83.8 84.8
bi-T-skip/glove            0.8444 0.7739 0.2922 75.1 82.4 74.4 79.5 90.9 85.3 87.6
uni-T-skip/glove           0.8485 0.7711 0.2854 73.7 81.8 74.6 78.8 91.1 86.2 87.0
C-T-skip/glove             0.8596 0.7903 0.2665 75.4 82.6 75.6 80.4 91.9 87.0 89.0
bi-T-skip/word2vec         0.8463 0.7744 0.2894 73.3 81.6 74.4 78.6 91.3 86.2 88.8
uni-T-skip/word2vec        0.8466 0.7705 0.2884 74.0 81.7 73.0 78.6 91.3 85.2 88.4
C-T-skip/word2vec          0.8598 0.7892 0.2654 75.0 82.2 75.1 80.0 92.2 87.2 90.0
bi-T-skip-double/word2vec  0.8503 0.7796 0.2823 74.4 82.2 74.8 80.3 91.8 87.0 88.2
uni-T-skip-double/word2vec 0.8486 0.7784 0.2857 74.3 82.4 72.9 78.0 90.7 85.7 86.4
C-T-skip-double/word2vec   0.8611 0.7946 0.2634 74.5 82.2 75.4 80.3 92.2 87.4 88.4
kiros-bi-skip/random       0.8405 0.7696 0.2995 71.2 81.2 73.9 77.9 92.5 83.3 89.4
kiros-uni-skip/random      0.8477 0.7780 0.2872 73.0 81.9 75.5 79.3 92.1 86.9 91.4
kiros-C-skip/random        0.8584 0.7916 0.2687 73.0 82.0 76.5 80.1 93.6 87.1 92.2
"""


def _parse(line: str) -> tuple[str, dict[str, dict[str, float]]]:
    row, *cells = line.split()
    pearson, spearman, mse, accuracy, f1, *accuracies = map(float, cells)
    classifiers = zip(("mr", "cr", "subj", "mpqa", "trec"), accuracies, strict=True)
    return row, {
        "sick": {"pearson": pearson, "spearman": spearman, "mse": mse},
        "mrpc": {"accuracy": accuracy, "f1": f1},
        **{task: {"accuracy": value} for task, value in classifiers},
    }


# Keyed "PRESET/EMBEDDINGS", then by task, then by metric.
PUBLISHED: dict[str, dict[str, dict[str, float]]] = dict(map(_parse, _TABLE_2.strip().splitlines()))
