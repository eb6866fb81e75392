import polars as pl
import pytest

from softassay.history.stack import stack_alike


@pytest.mark.parametrize(
    ("path", "shape", "time", "column", "first"),
    [
        ("ore-processing/temperature.csv", (104029, 2), "Time", "Temperature of system I", 1347.85),
        ("ore-processing/process.csv", (619, 4), "Time", "Process parameter 3", 226.16),
        ("ladle-furnace/arc.csv", (14876, 4), "Arc heating start", "key", 1),
        ("ladle-furnace/temp.csv", (15907, 2), "sampling_time", "Temperature", 1571),
        ("ladle-furnace/bulk.csv", (3129, 16), None, "Bulk 4", 43),
        ("sinter-daily/lab.csv", (1096, 20), "DATE", "%FeO", 10.67),
        ("sinter-daily/process.csv", (328, 16), "Date", "Moisture", 5.92),
        ("alloying/D题附件1.xlsx", (1716, 43), None, "钒铁(FeV50-B) (2)", 32),
        ("converter-heats.csv", (2061, 15), None, "NPLV", 510008),
        ("debutanizer_data.txt", (2394, 8), None, "y", 0.18029533),
        ("kamyr-digester.csv", (301, 23), None, "ChipLevel4", 169.805),
        ("cascaded-tanks.csv", (1024, 5), None, "uEst", 3.2567),
        ("Concrete_Data.xls", (1030, 9), None, "Age (day)", 28),
    ],
)
def test_plant_files(read, shared, path, shape, time, column, first):
    table = read(shared / "plants" / path)
    assert (table.frame.shape, table.times and table.times.name) == (shape, time)
    assert table.frame[column][0] == first


@pytest.mark.parametrize("plant", ["ore-processing", "ladle-furnace", "sinter-daily"])
def test_the_files_of_one_plant_are_of_different_kinds(read, shared, plant):
    tables = [read(path) for path in sorted((shared / "plants" / plant).glob("*.csv"))]
    assert len(stack_alike(tables)) == len(tables)


def test_tidy_tables_are_read_as_they_are(read, shared):
    for path in (shared / "yardstick" / "tables").glob("*.csv"):
        assert read(path).frame.equals(pl.read_csv(path, infer_schema=False).cast(pl.Float64)), path
