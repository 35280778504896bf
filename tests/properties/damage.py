"""What a full disk, a bad copy, two ranks writing at once or a slip of the hand does to a file."""

import re

from hypothesis import strategies as st

ODD_NUMBERS = [
    *("0", "0.0", "0.00", "-1", "1", "2", "007", "99999", "1e99", "1e-99", "1e308", "1e-320"),
    *("1e999", "nan", "inf", "-nan", "N/A", "*****", "1,5", "1.2.3", "0x1f", "²", "٣", "１２"),
    *("9" * 18, "9" * 40, "9" * 400, "9" * 3900, "9" * 5000),
]
ODD_WORDS = [
    *"\0\n\r\t \"'#%&()*,-./:;<=>?[\\]{|}~\ufffd\u2028\x85\x1c\x1b",
    *(
        "",
        "x",
        "null",
        "true",
        "[]",
        "{}",
        "[[1]]",
        '"\\ud800"',
        '"\\0"',
        '"\\UFFFFFFFF"',
        "\\ud800",
        "Gb",
        "mw",
    ),
    *("all", "each", "sweep", "auto", "~nobody-at-all/x", "&a", "*a", "<<", "---", "x" * 300),
]
_TOKEN = re.compile(r"[0-9]+(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?|[^\W\d]+|[ \t]+|.", re.S)


def edited(text, chance):
    lines, tokens = text.splitlines(keepends=True) or [""], _TOKEN.findall(text) or [""]
    line, other = chance.randrange(len(lines)), chance.choice(lines)
    token, place = chance.randrange(len(tokens)), chance.randrange(len(text) + 1)
    numbers = [at for at, each in enumerate(tokens) if each[:1].isdigit()] or [token]
    match chance.randrange(12):
        case 0 | 1 | 2 | 3:
            tokens[chance.choice(numbers)] = chance.choice(ODD_NUMBERS)
        case 4 | 5:
            tokens[token] = chance.choice(ODD_WORDS)
        case 6:
            tokens[token] = chance.choice(tokens)
        case 7:
            return text[:place] + chance.choice(ODD_WORDS) + text[place + 1 :]
        case 8:
            return text[:place] + text[place + chance.choice([1, 9, 80, len(text)]) :]
        case 9:
            return text[:place] + other + text[place:]
        case 10:
            return "".join([*lines[:line], other, *lines[line:]])
        case 11:
            return "".join(lines[:line] + lines[line + 1 :])
    return "".join(tokens)


@st.composite
def damaged(draw, texts):
    """One of the texts, after a few edits."""
    # A plain generator spreads the damage evenly, where Hypothesis would favour the first lines.
    chance = draw(st.randoms(use_true_random=True))
    text = chance.choice(list(texts))
    for _ in range(chance.choice([1, 1, 1, 2, 2, 3, 6])):
        text = edited(text, chance)
    return text


@st.composite
def damaged_bytes(draw, content):
    chance, spoilt = draw(st.randoms(use_true_random=True)), bytearray(content)
    for _ in range(chance.choice([1, 2, 8])):
        spoilt[chance.randrange(len(spoilt))] = chance.randrange(256)
    return bytes(spoilt[: chance.choice([None, None, None, chance.randrange(len(spoilt))])])
