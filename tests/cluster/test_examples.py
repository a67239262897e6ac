from cluster.commands.examples import examples


def test_they_are_the_checkouts_and_a_users_own_file_is_kept(example_bank, tmp_path):
    examples(tmp_path / "new")
    assert (tmp_path / "new/bank.csv").read_bytes() == example_bank.read_bytes()
    (tmp_path / "bank.csv").write_text("mine")
    examples(tmp_path)
    assert (tmp_path / "bank.csv").read_text() == "mine"
    assert (tmp_path / "errors.jsonl").exists() and (tmp_path / "tutoring.py").exists()
