"""One module a format, found by being here.

Each has `recognises(text) -> bool` and `parse(text) -> Outcome`, pure functions of a log that
`text.tidy` has cleaned. Call them through `logs.parse_log`. They need only the standard library.
"""
