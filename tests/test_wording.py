"""Sizes, durations and lists in words."""

from shakedown.core.wording import digits, duration, listing, size, times


def test_a_size_is_in_the_units_in_which_it_is_round():
    sizes = [size(count) for count in (8, 4096, 20 * 10**6, 10**9, 2**30, 1_234_567)]
    assert sizes == ["8 B", "4 KiB", "20 MB", "1 GB", "1 GiB", "1.23 MB"]
    assert size(10**9, binary=True) == "954 MiB"


def test_durations_read_as_stored_reasons_quote_them():
    assert [duration(each) for each in (99, 100, 5900, 7200)] == [
        "99 s",
        "2 min",
        "98 min",
        "2.0 h",
    ]


def test_a_long_list_counts_the_rest():
    assert listing("abc", 3) == "a, b and c"
    assert listing("abcd", 3) == "a, b and 2 more"


def test_measured_values_have_three_digits_and_whole_numbers_keep_theirs():
    values = 0.012345, 41.78, 3077.2, 11467.4, 1335.0, 16384
    assert [digits(v) for v in values] == ["0.0123", "41.8", "3,080", "11,500", "1,335", "16,384"]
    assert digits(3077.2, 4) == "3,077"
    ratios = 0.604, 1.434, 9.996, 69.13, 127.6
    assert [times(r) for r in ratios] == ["0.60×", "1.43×", "10.0×", "69.1×", "128×"]
