import zipfile
from datetime import date, datetime, time

import openpyxl
import pytest

from softassay.history import limits


@pytest.fixture
def book(tmp_path):
    def book(**sheets):
        workbook = openpyxl.Workbook()
        workbook.remove(workbook.active)
        for name, rows in sheets.items():
            sheet = workbook.create_sheet(name)
            for row in rows:
                sheet.append(row)
        workbook.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return book


def month(number, value=1.5):
    return [["Time", "x"], *([datetime(2026, number, day), value] for day in (1, 2, 3))]


def test_cells_keep_their_precision_and_meaning(read, book, cells, stamps):
    rows = [
        ["Date", "Time", "tiny", "typed", "code"],
        [date(2026, 3, 1), time(8, 30), 1.234567891e-12, "998,2", "007"],
        [None, time(16), "停机", "1.250", 12],
        [None, "24:00", -0.5, 1.125, 13],
    ]
    table = read(book(Data=rows), text_columns=("code",))
    assert stamps(table) == ["2026-03-01 08:30", "2026-03-01 16:00", "2026-03-02 00:00"]
    assert cells(table) == {
        "tiny": [1.234567891e-12, None, -0.5],
        "typed": [998.2, 1250, 1.125],
        "code": ["007", "12", "13"],
    }


def test_a_late_lab_column(read, book):
    table = read(book(Data=[["x", "lab"], *([i] for i in range(2500)), [1, 8.5]]))
    assert table.frame["lab"].drop_nulls().to_list() == [8.5]


def test_sheets_of_one_kind_are_stacked(read, book, noted):
    table = read(book(Notes=[["Read me"], ["From the DCS"]], Feb=month(2), Jan=month(1), Blank=[]))
    assert table.times.stamps.dt.month().to_list() == [1, 1, 1, 2, 2, 2]
    assert (table.source, noted(table)["skipped_sheets"]) == ("book.xlsx", {"sheets": ["Notes"]})


def test_one_sheet_settles_the_dates_of_another(read, book, stamps):
    table = read(book(A=[["Time", "x"], ["04/03/2026", 1]], B=[["Time", "x"], ["14/03/2026", 2]]))
    assert stamps(table) == ["2026-03-04 00:00", "2026-03-14 00:00"]


@pytest.mark.parametrize("other", [month(1, 2.5), [["Price"], [2.5]]])
def test_unlike_sheets_need_a_choice(read, refusal, book, other):
    path = book(A=month(1), B=other)
    assert "--sheet" in refusal(path)
    assert read(path, sheet="b").frame[0, 0] == 2.5
    assert "one of: A, B" in refusal(path, sheet="C")


def test_the_content_decides_the_format(read, book, cells):
    assert cells(read(book(A=[["x"], [1]]).read_bytes(), name="really.csv")) == {"x": [1]}
    assert cells(read("x\ty\n1\t2\n", name="really.xls")) == {"x": [1], "y": [2]}


def test_a_damaged_workbook(refusal, book):
    assert "damaged" in refusal(book(A=month(1)).read_bytes()[:2000], name="half.xlsx")
    assert "damaged" in refusal(b"\xd0\xcf\x11\xe0" + bytes(600), name="old.xls")


def test_a_workbook_that_unpacks_too_far(refusal, book, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_WORKBOOK_BYTES", 2**20)
    path = book(A=month(1))
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", bytes(2**22))
    assert "unpacks to 4 MB" in refusal(path)


def test_a_stray_cell_in_the_far_corner(refusal, tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active["A1"], workbook.active["ZZ100000"] = "x", 1
    workbook.save(tmp_path / "far.xlsx")
    assert "stray cells" in refusal(tmp_path / "far.xlsx")
