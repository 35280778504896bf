"""An acceptance result as JUnit XML."""

from xml.etree import ElementTree

from shakedown.acceptance.verdicts import AcceptanceResult
from shakedown.acceptance.wording import caveats, cells, limit_text, reasons, roll_lists, title


def as_junit(acceptance: AcceptanceResult) -> str:
    """Nothing is `skipped`, which a CI server would show as no obstacle."""
    results, name = acceptance.results, acceptance.criteria.title or "acceptance"
    failures = sum(result.verdict == "fail" for result in results)
    errors = sum(result.verdict != "pass" for result in results) - failures
    totals = {"name": name, "tests": len(results), "failures": failures, "errors": errors}
    root = _element(None, "testsuites", "", **totals)
    suite = _element(root, "testsuite", "", **totals, skipped=0)
    for result in results:
        label = f"{result.number}. {title(result)}: {limit_text(result)}"
        case = _element(suite, "testcase", "", name=label, classname=result.criterion.benchmark)
        why = list(reasons(result, acceptance))
        if result.verdict != "pass":
            tag = "failure" if result.verdict == "fail" else "error"
            message = f"{result.verdict}: {why[0]}"
            _element(case, tag, "\n".join(why), type=result.verdict, message=message)
        record = cells(result, acceptance)
        lines = [f"{column}: {cell}" for column, cell in list(record.items())[3:] if cell]
        lines += why if result.verdict == "pass" else []
        _element(case, "system-out", "\n".join([*lines, *result.notes, *caveats(acceptance)]))
    if roll := [text for texts in roll_lists(acceptance).values() for text in texts]:
        _element(suite, "system-out", "\n".join(roll))
    ElementTree.indent(root)
    # As ASCII, so that it is the same whatever the terminal's encoding.
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + ElementTree.tostring(root).decode()


def _element(
    parent: ElementTree.Element | None, tag: str, text: str, **attributes: object
) -> ElementTree.Element:
    def legal(value: object) -> str:
        return "".join(name if name.isprintable() or name == "\n" else " " for name in str(value))

    element = ElementTree.Element(tag, {name: legal(item) for name, item in attributes.items()})
    element.text = legal(text) or None
    if parent is not None:
        parent.append(element)
    return element
