"""Checkers for the exercises on the real compiler: its steps, and its logs."""

from collections.abc import Sequence

from irkit import api
from irkit.course import answers, compiler
from irkit.course.feedback import Feedback, checker, right, said, unanswered, wrong
from irkit.course.programs import departure, objection
from irkit.dumps.log import Log
from irkit.render.summary import sentence
from irkit.syntax.module import Module


@checker
def grade_steps(
    module: Module, steps: Sequence[str], backend: str, *, needs: str = "", without: str = ""
) -> Feedback:
    """The steps must make `module` convert. `needs` is an op, and `without` a reason code."""
    if not isinstance(steps, list | tuple):
        return wrong("Give a list of steps, such as `[tile, vectorize]`.")
    try:
        result = compiler.transform(module, *steps)
    except compiler.NotRecordedError as error:
        return unanswered(f"{sentence(error.message)} Use the lesson's own steps, once each.")
    if objections := objection(result, "mma", backend):
        return wrong(*objections)
    if not (check := api.check(module, result)):
        return wrong(departure(check))
    if needs and all(op.name != needs for op in result.root.walk()):
        return wrong(f"It converts, but it has no `{needs}`.")
    findings = api.explain(result, backend=backend).findings
    if left := next((each for each in findings if each.code == without), None):
        return wrong("It converts, but this is left:", said(left))
    return right(f"It computes the same on every input tried, and converts with backend {backend}.")


@checker
def grade_guilty_pass(log: Log, name: str) -> Feedback:
    """The pass after which the first fault of the log is there."""
    guess = answers.one_of(name, dict.fromkeys(dump.name for dump in log), "a pass of this log")
    report = api.explain(log)
    if not (blamed := [(f, since) for f, since in report.since.items() if since.name]):
        return wrong("No pass of this log brings in a fault.")
    finding, since = blamed[0]
    if guess == since.name:
        return right(f"Dump {since.dump} is the first with this fault:", said(finding))
    verdicts = {dump.when: dump.verdict() for dump in log if dump.name == guess}
    return wrong(
        f"Before `{guess}` the verdict is `{verdicts['before']}`, and after it "
        f"`{verdicts['after']}`. Look for the pass at which the verdict turns."
    )
