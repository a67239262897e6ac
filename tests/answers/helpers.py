def column(sitting, name="score"):
    """Each student's values, in the entries' order, with "absent" where there is no row."""
    rows = {(row["student"], row["item"]): row[name] for row in sitting.responses.to_dicts()}
    return {
        student: [rows.get((student, entry.id), "absent") for entry in sitting.entries]
        for student, _ in rows
    }


def ids(sitting):
    return [entry.id for entry in sitting.entries]


def notes(sitting):
    return "\n".join(sitting.notes)
