"""Column names: tidying them, keeping them distinct, and what they say about a column."""

from collections.abc import Iterable


def distinct(names: Iterable[str]) -> list[str]:
    """Number the later bearers of a name: Flow, Flow (2)."""
    wanted = list(names)
    taken, seen, result = set(wanted), dict[str, int](), []
    for name in wanted:
        unique = name
        while name in seen and unique in taken:
            seen[name] += 1
            unique = f"{name} ({seen[name]})"
        seen.setdefault(name, 1)
        taken.add(unique)
        result.append(unique)
    return result
