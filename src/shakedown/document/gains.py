"""In words, what a change of memory or of arithmetic did to the codes."""

from collections.abc import Sequence

from shakedown.analysis.gains import Code, Gains
from shakedown.core.wording import listing, times
from shakedown.document.rankings import rows_in, span, work_name

_FOLLOWS = {
    "memory": "memory",
    "arithmetic": "arithmetic",
    "both": "a mixture of the two",
    "neither": "neither",
}


def code_names(codes: Sequence[Code], most: int = 3) -> str:
    """Their benchmarks, with the work where only a part of one is meant."""
    names: list[str] = []
    for code in codes:
        own, among = rows_in(code.rankings), rows_in(code.whole)
        name = work_name(own, among)
        if len(own) < len(among) and name == work_name(own, []):  # its works share no setting
            names += [work_name(rows_in([one]), among) for one in code.rankings]
        else:
            names.append(name)
    return listing(dict.fromkeys(names), most)


def code_ratios(codes: Sequence[Code]) -> str:
    return span([ratio for code in codes for ratio in code.ratios])


def by_limit(found: Gains) -> str:
    parts = [
        f"{code_names(own, 4)} {'follow' if own[1:] else 'follows'} {words}"
        for follows, words in _FOLLOWS.items()
        if (own := [code for code in found.codes if code.follows == follows])
    ]
    return (
        f"It is likely because each code follows what limits it: tested alone, memory bandwidth "
        f"has a ratio of {times(found.memory)} and arithmetic of {times(found.arithmetic)}. Of the "
        f"codes, {'; '.join(parts)}."
    )


def one_change(found: Gains, name: str, base: str) -> str:
    """A sentence without its stop, for gains in which just one resource changed."""
    ratio, verb = found.change, "gain" if found.change > 1 else "lose"
    text = (
        f"{name}'s {found.changed} is {times(ratio)} as fast as {base}'s and its "
        f"{found.unchanged} is {'' if found.is_other_level else 'nearly '}the same"
    )
    if not found.bound:
        return text
    text += f", so {found.changed}-bound codes {verb}"
    bound = f"{code_ratios(found.bound)} in {code_names(found.bound)}"
    if not (rest := [code for code in found.codes if code.follows != found.changed]):
        return f"{text}: {bound}"
    steady = [code for code in rest if found.is_steady(*code.ratios)]
    if len(steady) == len(rest):
        text += " and the others do not"
    elif all(code in steady or code.follows != "neither" for code in rest):
        text += f" and the others {verb} less{' or nothing' if steady else ''}"
    else:
        odd = [code for code in rest if code not in steady and code.follows == "neither"]
        return f"{text}: {bound}; some follow neither: {code_ratios(odd)} in {code_names(odd)}"
    return f"{text}: {bound}, against {code_ratios(rest)} in {code_names(rest)}"
