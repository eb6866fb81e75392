"""Where the training data lies, which advice must not leave."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Support:
    pass
