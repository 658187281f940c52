"""The search preset: a bag of stems, trained on the inverse cloze task."""
