"""How far one estimate can be relied on."""

from enum import IntEnum


class Status(IntEnum):
    GOOD = 0
    UNCERTAIN = 1
    BAD = 2
