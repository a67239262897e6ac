import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simulee import Bound, Population, SimuleeError, Student, Wording


def test_n_students_are_the_papers_ratios():
    assert [student.ratio for student in Population(students=4).students] == [0.25, 0.5, 0.75, 1]


@given(st.lists(st.floats(0, 1), min_size=1), st.sampled_from([0, 0.7]), st.integers(), st.text())
def test_a_population_survives_being_stored(ratios, temperature, seed, text):
    population = Population(
        lower=Bound("some/model", prefix=text),
        ratios=ratios,
        temperature=temperature,
        seed=seed,
        wording=Wording(choice_examples=((text, text),)),
    )
    assert Population.from_json(population.to_json()) == population


def test_folders_are_found_beside_the_file(tmp_path):
    (tmp_path / "weak").mkdir()
    stored = {"format_version": 1, "lower": "weak", "students": [{"id": "ann", "ratio": 0.5}]}
    (tmp_path / "class.json").write_text(json.dumps(stored))
    population = Population.load(tmp_path / "class.json")
    assert population == Population(lower=tmp_path / "weak", students=[Student("ann", 0.5)])
    population.save(tmp_path / "again.json")
    assert Population.load(tmp_path / "again.json") == population


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"format_version": 2}, "format_version"),
        ({"max_token": 5}, "max_token"),
        ({"students": [{"id": "a", "ratio": 0.5, "temp": 1}]}, "temp"),
        ({"students": [{"id": "a", "ratio": 2}]}, "outside 0 to 1"),
        ({"students": [{"id": "a", "ratio": 1}] * 2}, "have the id"),
        ({"students": []}, "1 to 10,000"),
        ({"wording": {"cue": ""}}, "cue"),
    ],
)
def test_a_bad_file_gets_a_message(change, named, tmp_path):
    (tmp_path / "class.json").write_text(json.dumps(Population().to_json() | change))
    with pytest.raises(SimuleeError, match=named):
        Population.load(tmp_path / "class.json")


def test_students_come_in_any_container_and_nothing_given_is_ignored():
    assert Population(students=np.int64(3)).to_json() == Population(students=3).to_json()
    assert len(Population(students=(Student(str(n), 1) for n in range(2))).students) == 2
    for muddle in ({"students": [0.2, 0.6]}, {"students": [Student("a", 1)], "temperature": 0.7}):
        with pytest.raises(SimuleeError, match="Student objects"):
            Population(**muddle)
