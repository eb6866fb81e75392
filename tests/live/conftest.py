import pytest
from mill import mill_table

import softassay


@pytest.fixture(scope="session")
def mill_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("mill") / "mill.sensor"
    table = mill_table(1500, seed=0, start="2024-01-01")
    softassay.fit(table, target="Size", lab_delay="10min", model="linear", effort="quick").save(path)
    return path


@pytest.fixture
def site(tmp_path, mill_file):
    """Writes a site file beside a copy of the mill's sensor."""
    (tmp_path / "mill.sensor").write_bytes(mill_file.read_bytes())

    def write(text='sensors = ["mill.sensor"]'):
        (tmp_path / "site.toml").write_text(f'timezone = "UTC"\n{text}', encoding="utf-8")
        return tmp_path / "site.toml"

    return write
