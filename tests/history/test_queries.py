import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from softassay.errors import InputError
from softassay.history.read import read_query
from softassay.recipe.sources import ReadOptions

PASSWORD = "s3cret-word"


def query(database, sql):
    return read_query(str(database), sql, ReadOptions())


def refused(database, sql="SELECT 1"):
    with pytest.raises(InputError) as caught:
        query(database, sql)
    assert "s3cret" not in f"{caught.value} {caught.value.message} {caught.value.__cause__}"
    return str(caught.value)


@pytest.fixture
def sqlite(tmp_path):
    path = tmp_path / "厂 #1.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(
            "CREATE TABLE history (time, tag, value);"
            "INSERT INTO history VALUES ('2026-03-01 08:00', 'A', 1.5), ('2026-03-01 09:00', 'A', 'Bad'),"
            "('2026-03-01 09:00', 'B', 2);"
        )
    return path


def test_sqlite(sqlite, cells):
    assert cells(query(sqlite, "SELECT * FROM history")) == {"A": [1.5, None], "B": [None, 2]}
    assert "no rows" in refused(sqlite, "SELECT * FROM history WHERE 0")
    assert "no such table" in refused(sqlite, "SELECT * FROM absent")
    assert "no file" in refused(sqlite.with_name("absent.db"))


def test_sqlite_is_only_read(sqlite, tmp_path):
    before = sqlite.read_bytes()
    for sql in ("DELETE FROM history", f"VACUUM INTO '{tmp_path / 'copy.db'}'"):
        assert "only reads" in refused(sqlite, sql)
    assert (list(tmp_path.iterdir()), sqlite.read_bytes()) == ([sqlite], before)


@pytest.fixture(scope="module")
def postgres():
    """The URL of a new server on loopback."""
    psycopg = pytest.importorskip("psycopg")
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if found is None:
        pytest.skip("no PostgreSQL server program (initdb) was found")
    # The server refuses to run as root, and its own user cannot enter pytest's folders.
    user = "postgres" if hasattr(os, "geteuid") and os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as name, socket.socket() as probe:
        folder = Path(name)
        (folder / "password").write_text(PASSWORD, encoding="utf-8")
        if user:
            for path in (folder, folder / "password"):
                shutil.chown(path, user)
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()

        def run(program, *arguments):
            command = [Path(found).resolve().with_name(program), "-D", folder / "data", *arguments]
            subprocess.run(command, check=True, user=user, cwd=folder, stdout=subprocess.DEVNULL)

        run(
            "initdb",
            "-U",
            "plant",
            "-A",
            "scram-sha-256",
            "--pwfile=password",
            "-E",
            "UTF8",
            "--no-locale",
            "-N",
        )
        with (folder / "data" / "postgresql.conf").open("a", encoding="utf-8") as settings:
            settings.write(f"listen_addresses = '127.0.0.1'\nport = {port}\nunix_socket_directories = ''\n")
        run("pg_ctl", "-w", "-l", "log", "start")
        try:
            url = f"postgresql://plant:{PASSWORD}@127.0.0.1:{port}/postgres"
            with psycopg.connect(url) as connection:
                connection.execute(
                    "CREATE SEQUENCE counter;"
                    "CREATE TABLE lab (sampled timestamptz, feo numeric, heat int, ore text);"
                    "INSERT INTO lab VALUES ('2026-03-01 09:00+08', 8.25, 2, '氧化矿'),"
                    "('2026-03-01 08:00+08', NULL, 1, '5%')"
                )
            yield url
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


def test_postgres(postgres, cells, stamps):
    table = query(postgres, "SELECT sampled, feo, heat, ore || '.' AS ore FROM lab WHERE ore LIKE '%';")
    assert stamps(table) == ["2026-03-01 00:00", "2026-03-01 01:00"]
    assert cells(table) == {"feo": [None, 8.25], "heat": [1, 2], "ore": ["5%.", "氧化矿."]}
    assert table.source == "the database postgres"


@pytest.mark.parametrize(
    "sql", ["DELETE FROM lab", "SELECT 1; COMMIT; DELETE FROM lab", "SELECT nextval('counter')"]
)
def test_postgres_is_only_read(postgres, sql):
    assert "only reads" in refused(postgres, sql)
    assert query(postgres, "SELECT heat FROM lab").frame.height == 2


def test_no_message_shows_the_password(postgres):
    assert "Cannot connect" in refused(postgres.replace(PASSWORD, "s3cret-wrong"))
    assert "%40" in refused(postgres.replace(PASSWORD, "s3cret%zz"))
    assert "%40" in refused(postgres.replace(PASSWORD, "a@s3cret"))
    assert "postgresql://" in refused(postgres.replace("postgresql", "mysql"))
