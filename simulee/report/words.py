"""What the page and the workbook call each flag and figure."""

from typing import NamedTuple

from simulee.analysis.flags import TOO_EASY, TOO_HARD, Flag


class Term(NamedTuple):
    name: str
    meaning: str  # it names no key, so a shareable report may give it as the reason


FLAGS = {
    Flag.SUSPECT_KEY: Term("Suspect key", "Another option looks more likely to be right."),
    Flag.TWO_ANSWERS: Term("Two defensible answers", "A distractor behaves like a second key."),
    Flag.NEGATIVE_DISCRIMINATION: Term(
        "Negative discrimination", "Weaker students did better on it than stronger ones."
    ),
    Flag.TOO_HARD: Term("Too hard", f"Under {TOO_HARD:.0%} of real students get it right."),
    Flag.TOO_EASY: Term("Too easy", f"Over {TOO_EASY:.0%} of real students get it right."),
    Flag.UNUSED_DISTRACTOR: Term("Unused distractor", "Almost nobody picks one of its options."),
    Flag.NOT_SCORED: Term("Not scored", "No answer to it could be scored."),
    Flag.AMONG_HARDEST: Term("Among this bank’s hardest", "In the forecast’s hardest tenth."),
    Flag.AMONG_EASIEST: Term("Among this bank’s easiest", "In the forecast’s easiest tenth."),
}

# By the column of items.csv.
FIGURES = {
    "p_correct": Term(
        "Correct",
        "The share correct: the mean score of those who were given the item. An omitted answer "
        "scores 0. A simulated student counts by its exact chance of being right.",
    ),
    "difficulty": Term(
        "Difficulty",
        "Higher is harder. With anchors, the forecast on their scale, with its 80% prediction "
        "interval. Otherwise it only ranks items, from four parts that each item shows: how often "
        "the class misses it, the reading and writing that it takes, how late it is taught, and "
        "how hard the strong model calls it.",
    ),
    "p_real": Term(
        "Real forecast",
        "The share of real students forecast to be right, with its 80% prediction interval.",
    ),
    "point_biserial": Term(
        "Point-biserial",
        "Corrected: Pearson’s r between the item’s score and the share earned on the other items.",
    ),
    "upper_lower": Term(
        "Upper − lower",
        "Kelley’s index: the share correct in the top 27% of the class, less the bottom 27%’s.",
    ),
    "rasch_b": Term(
        "Rasch b",
        "In P = 1 / (1 + exp(b − θ)), by marginal maximum likelihood, ± its standard error.",
    ),
    "two_pl_a": Term(
        "2PL a",
        "The slope in P = 1 / (1 + exp(a (b − θ))), with θ standard normal, ± its standard error.",
    ),
    "two_pl_b": Term("2PL b", "The difficulty in that two-parameter model, ± its standard error."),
}

ALPHA = Term(
    "Cronbach’s alpha",
    "k / (k − 1) × (1 − the sum of the k items’ variances / the variance of the total).",
)
SEM = Term("Standard error of measurement", "The total’s standard deviation × √(1 − alpha).")
NOT_THE_TESTS = (
    "Alpha, discrimination and the IRT estimates describe this simulated class. They depend on "
    "the ratios chosen, and are not the test’s own; their standard errors leave out the models’."
)
