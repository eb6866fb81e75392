"""`softassay advise`."""


def advise() -> None:
    raise NotImplementedError
