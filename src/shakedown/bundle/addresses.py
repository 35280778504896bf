"""Stand-ins for what its form gives away: network addresses and UUIDs."""

import ipaddress
import re
from collections import defaultdict

_HEX = "[0-9A-Fa-f]"
_FORMS = re.compile(
    rf"(?P<uuid>(?<!{_HEX}){_HEX}{{8}}(?:-{_HEX}{{4}}){{3}}-{_HEX}{{12}})"
    rf"|(?P<mac>(?<!\w)(?<!\b{_HEX}{{2}}:){_HEX}{{2}}(?P<mark>[:-])(?:{_HEX}{{2}}(?P=mark)){{4,}}{_HEX}{{2}}(?!\w))"
    r"|(?P<ipv4>(?<![\w.])(?<!\w[-/])\d{1,3}(?:\.\d{1,3}){3}(?!\w|\.\d))"
    rf"|(?P<ipv6>(?<![\w.]){_HEX}{{4}}(?::{_HEX}{{0,4}}){{2,7}}(?!\w|\.\d))"
)
_BEFORE_A_VERSION = re.compile(
    r"(?i)(version|revision|release|driver|firmware|bios|cuda|cublas|cudnn|nccl|build)[^\n]{0,20}$"
)
_FIRST = {
    "ipv4": ipaddress.ip_address("198.18.0.0"),  # reserved for benchmarks
    "ipv6": ipaddress.ip_address("2001:db8::"),  # and for documents
}


class Addresses:
    def __init__(self) -> None:
        self._numbers: dict[str, dict[str, int]] = defaultdict(dict)

    def replaced(self, text: str) -> str:
        return _FORMS.sub(self._stand_in, text)

    def _stand_in(self, found: re.Match[str]) -> str:
        form = next(name for name in ("uuid", "mac", "ipv4", "ipv6") if found[name])
        name = found[0].lower()
        if form in _FIRST:
            before = found.string[max(0, found.start() - 40) : found.start()]
            try:
                address = ipaddress.ip_address(name)
            except ValueError:
                if not re.fullmatch(r"\w{4}(:\w{4}){3}", name):  # an InfiniBand GUID
                    return found[0]
            else:
                is_version = form == "ipv4" and _BEFORE_A_VERSION.search(before)
                if address.is_loopback or address.is_unspecified or is_version:
                    return found[0]
                name = str(address)
        numbers = self._numbers[form]
        number = numbers.setdefault(name, len(numbers) + 1)
        if form in _FIRST:
            return str(_FIRST[form] + number)
        if form == "mac":
            return "02:00:" + number.to_bytes(4).hex(":")
        return f"00000000-0000-0000-0000-{number:012x}"
