"""A calibration's picture: accuracy against ratio, with the targets on it."""

from collections.abc import Sequence

from simulee.report.templating import template
from simulee.students.population import Population

_NAMED = 12  # past this many students, they are only dots


def curve_picture(points: Sequence[tuple[float, float]], population: Population) -> bytes:
    """SVG. The ratio's axis is a square root, as most of the rise is usually at its low end."""
    assert population.calibration
    figures = population.calibration.students
    students = [(student, figures[student.id]) for student in population.students]
    content = template("curve.svg").render(
        points=points,
        students=students,
        named=len(students) <= _NAMED,
        calibration=population.calibration,
        x=lambda ratio: round(70 + 600 * ratio**0.5, 1),
        y=lambda accuracy: round(450 - 380 * accuracy, 1),
    )
    return content.encode(errors="replace")
