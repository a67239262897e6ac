import json

import simulee
from simulee.engine.requests import Checkpoint
from tests.engine.helpers import load
from tests.tuning.plain import plainly_trained
from tuning import scorer
from tuning.recipe import Recipe, Settings


def test_a_scorer_learns_its_marks_and_simulate_uses_it(pair, tmp_path):
    rows = [
        {"question": f"Why {n}?", "reference": "ice", "text": text, "correct": mark, "split": split}
        for split, numbers in {"train": range(8), "new": range(8, 10)}.items()
        for n in numbers
        for text, mark in {"ice": 1, "fire and smoke": 0}.items()
    ]
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    answers = scorer.read_marked(tmp_path / "rows.jsonl", None)
    recipe = Recipe("", "", Settings(epochs=10, batch_size=4, learning_rate=0.005, rank=8))
    base, out = simulee.Bound(str(pair[1])).locate(), tmp_path / "scorer"
    model, _ = plainly_trained(base, scorer.examples_of(answers), recipe)
    model.save_pretrained(out)
    tuned, tests = Checkpoint("scorer", pair[1], out), [a for a in answers if a.split == "new"]
    said = scorer.verdicts(load(tuned, tuned), tests, trained=True)
    assert scorer.agreement_by_split(tests, said) == {"new": scorer.Agreement(1, 1)}

    item = simulee.Item("q", "open", "Why 3?", keys="ice")
    population = simulee.Population(*pair, students=2, max_tokens=4)
    plain, scored = (simulee.simulate([item], population, scorer=s) for s in (None, out))
    assert not plain.responses["expected"].equals(scored.responses["expected"])
