"""Reports for editors and CI: a line for each finding, or one SARIF 2.1 log for a whole run."""

from collections.abc import Iterator, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

from irkit.diagnostics.codes import CODES
from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.excerpt import printable
from irkit.diagnostics.findings import SOUND_VERDICTS, Finding
from irkit.diagnostics.places import Place
from irkit.targets.common.records import Report

Json = dict[str, Any]


def short_lines(report: Report) -> Iterator[str]:
    for finding in report.shown:
        yield printable(f"{finding.place}: {finding.kind}: {finding.message} [{finding.code}]")


def short_error(error: IrkitError) -> str:
    return printable(f"{error.place or 'irkit'}: error: {error.message}")


def _location(place: Place) -> Json:
    path = Path(place.source.name)
    uri = path.as_uri() if path.is_absolute() else quote(path.as_posix(), errors="replace")
    region = {
        "startLine": place.line,
        "startColumn": place.column,
        "endColumn": place.column + place.length,
    }
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}


def _rule(finding: Finding) -> Json:
    code = CODES.get(finding.code)  # a target from another package need not declare its codes
    return {
        "id": finding.code,
        "shortDescription": {"text": finding.label},
        "help": {"text": code.help if code else finding.help},
    }


def _result(finding: Finding, report: Report) -> Json:
    decides = finding.verdict(report.backend) not in SOUND_VERDICTS
    related = (
        {"id": number, **_location(place), "message": {"text": label}}
        for number, (place, label) in enumerate(finding.related)
    )
    return {
        "ruleId": finding.code,
        "level": "error" if decides else "note" if finding.kind == "note" else "warning",
        "message": {"text": f"{finding.message}. {finding.help}"},
        "locations": [_location(finding.place)],
        "relatedLocations": list(related),
        "properties": {"kind": finding.kind, **({"cure": [*finding.cure]} if finding.cure else {})},
    }


def _notification(error: IrkitError) -> Json:
    places = {"locations": [_location(error.place)]} if error.place else {}
    return {"level": "error", "message": {"text": error.message}, **places}


def sarif(reports: Sequence[Report], errors: Sequence[IrkitError]) -> Json:
    found = [(finding, report) for report in reports for finding in report.shown]
    rules = {finding.code: _rule(finding) for finding, _ in found}
    driver = {"name": "irkit", "version": version("irkit-mlir"), "rules": list(rules.values())}
    invocation = {
        "executionSuccessful": not errors,
        "toolExecutionNotifications": list(map(_notification, errors)),
    }
    run = {
        "tool": {"driver": driver},
        "invocations": [invocation],
        "columnKind": "unicodeCodePoints",
        "results": [_result(*each) for each in found],
    }
    return {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [run],
    }
