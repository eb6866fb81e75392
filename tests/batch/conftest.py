import pytest
from simulated import kiln, times


@pytest.fixture
def site(tmp_path, monkeypatch):
    """Writes recipes for a simulated kiln, whose file they share."""
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "recipes").mkdir()
    kiln(150).insert_column(0, times(150)).write_csv(tmp_path / "kiln.csv")

    def write(name, extra="", target="lime", file="../kiln.csv"):
        text = (
            f'files = ["{file}"]\ntarget = "{target}"\nmodel = "linear"\neffort = "quick"\nsimulated = true\n'
        )
        (folder / f"{name}.toml").write_text(text + extra, encoding="utf-8")

    return write
