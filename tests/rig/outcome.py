"""A report, reduced to what tests compare."""


def broken(report):
    """Each (check, expectation) that broke, in a run where no check gave an error."""
    errors = [(each.id, each.reason) for each in report.results if each.verdict == "error"]
    assert not errors, errors
    return {(result.id, each.id) for result in report.results for each in result.broken}
