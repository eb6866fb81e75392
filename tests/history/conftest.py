import pytest

from softassay.errors import InputError
from softassay.history.read import read_table
from softassay.recipe.sources import ReadOptions


@pytest.fixture
def read(tmp_path):
    """Read text or bytes as a file, or read a path or a frame as it is."""

    def read(content, name="plant.csv", **options):
        if isinstance(content, str | bytes):
            path = tmp_path / name
            path.write_bytes(content.encode() if isinstance(content, str) else content)
            content = path
        table = read_table(content, ReadOptions(**options))
        assert all(str(note) for note in table.notes)
        return table

    return read


@pytest.fixture
def refusal(read):
    def refusal(content, **options):
        with pytest.raises(InputError) as caught:
            read(content, **options)
        return str(caught.value)

    return refusal


@pytest.fixture
def cells():
    return lambda table: table.frame.to_dict(as_series=False)


@pytest.fixture
def stamps():
    return lambda table: (
        table.times.stamps.dt.to_string("%Y-%m-%d %H:%M:%S%.f").str.strip_suffix(":00").to_list()
    )


@pytest.fixture
def noted():
    return lambda table: {note.code.removeprefix("reading."): note.params for note in table.notes}
