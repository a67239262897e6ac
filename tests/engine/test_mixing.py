import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from simulee.engine.mixing import MASKED, Node, mix, next_tokens
from simulee.engine.requests import Student
from tests.engine.helpers import load

seeds = st.integers(0, 2**31)


def bounds(seed, width):
    generator = torch.Generator().manual_seed(seed)
    return 3 * torch.randn(2, 1, width, generator=generator)


def tokens(upper, lower, students):
    (groups,) = next_tokens(upper, lower, [Node(0, 0, students, ("item", 0, 0))])
    chosen = {student: token for token, members in groups.items() for student in members}
    return [chosen[position] for position in range(len(students))]


@given(seeds, st.integers(2, 900), st.lists(st.floats(0, 1, width=32), min_size=1, max_size=60))
def test_bisection_finds_what_a_scan_for_each_student_finds(seed, width, ratios):
    upper, lower = bounds(seed, width)
    ratios.sort()
    students = [Student(str(n), ratio) for n, ratio in enumerate(ratios)]
    scanned = [(ratio * upper + (1 - ratio) * lower).argmax().item() for ratio in ratios]
    assert tokens(upper, lower, students) == scanned


@given(seeds)
def test_divergence_from_the_upper_bound_falls_with_the_ratio(seed):
    upper, lower = bounds(seed, 50).double()
    students = mix(upper, lower, torch.linspace(0, 1, 21).double()[:, None]).log_softmax(-1)
    divergence = (students.exp() * (students - upper.log_softmax(-1))).sum(-1)
    assert (divergence.diff() <= 1e-12).all()
    assert abs(divergence[-1]) < 1e-12


def test_samples_follow_the_softmax_of_the_mixed_logits():
    upper, lower = bounds(0, 700) / 2
    drawn = tokens(upper, lower, [Student(str(n), 0.3, 0.7) for n in range(6000)])
    law = ((0.3 * upper + 0.7 * lower)[0].double() / 0.7).softmax(-1)
    bins = law.argsort().argsort() // 10 * (law > 1e-3)  # rare tokens share one bin
    observed, expected = bins[drawn].bincount(minlength=70), 6000 * bins.bincount(law)
    assert chisquare(observed[expected > 0], expected[expected > 0]).pvalue > 0.01


@given(seeds, st.sampled_from([0, 1e-6, 0.7, 100]))
def test_a_token_masked_in_one_bound_is_fine_at_the_other_end(seed, temperature):
    upper, lower = bounds(seed, 300)
    upper[0, :150], lower[0, 150:] = MASKED, MASKED
    weakest, strongest = tokens(upper, lower, [Student(str(r), r, temperature) for r in (0, 1)])
    assert weakest < 150 <= strongest < 300


def test_minus_infinity_gives_no_nan_at_either_end(pair):
    network = load(*pair)._upper.network
    upper, lower = bounds(0, network.width)
    upper[0, :150], lower[0, 150:] = -torch.inf, -torch.inf
    upper, lower = (network.cleaned(each, None) for each in (upper, lower))
    assert not mix(upper, lower, torch.tensor([[0.0], [1.0]])).isnan().any()
    weakest, strongest = tokens(upper, lower, [Student(str(r), r, 0.7) for r in (0, 1)])
    assert weakest < 150 <= strongest
