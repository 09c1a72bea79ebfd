"""The exercise checker of the course in `notebooks/`. It is not part of the public interface.

No answer is stored. Each checker asks irkit about the exercise's own kernel, so a reader may
change that kernel and predict again.
"""

from irkit.course.patterns import grade_pattern
from irkit.course.pipelines import grade_guilty_pass, grade_steps
from irkit.course.predictions import (
    grade_blockers,
    grade_dump,
    grade_lane,
    grade_lead_dimensions,
    grade_masks,
    grade_roles,
    grade_slice,
    grade_spills,
    grade_verdicts,
)
from irkit.course.programs import grade_counterexample, grade_kernel, grade_result

__all__ = [
    "grade_blockers",
    "grade_counterexample",
    "grade_dump",
    "grade_guilty_pass",
    "grade_kernel",
    "grade_lane",
    "grade_lead_dimensions",
    "grade_masks",
    "grade_pattern",
    "grade_result",
    "grade_roles",
    "grade_slice",
    "grade_spills",
    "grade_steps",
    "grade_verdicts",
]
