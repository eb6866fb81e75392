import io
import json
import zipfile

import numpy as np
import pytest
from simulated import kiln

import softassay
from softassay.files import replacing
from softassay.sensor import storage


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("sensor") / "kiln.sensor"
    softassay.fit(kiln(120), target="lime", lab_delay=1).save(path)
    return path


def rewritten(saved, path, change):
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))
    return path


def test_the_same_seed_gives_the_same_bytes_and_another_seed_does_not(saved, tmp_path):
    for seed in (0, 1):
        softassay.fit(kiln(120), target="lime", lab_delay=1, seed=seed).save(tmp_path / "again.sensor")
        assert ((tmp_path / "again.sensor").read_bytes() == saved.read_bytes()) == (seed == 0)
    rows = kiln(20, seed=1)
    assert (
        not softassay.load(saved)
        .predict(rows)
        .equals(softassay.load(tmp_path / "again.sensor").predict(rows))
    )


def test_it_holds_only_strict_json_and_plain_arrays(saved):
    with zipfile.ZipFile(saved) as archive:
        for name in archive.namelist():
            if name.endswith(".json"):
                assert json.loads(archive.read(name), parse_constant=pytest.fail)
            else:
                assert np.load(io.BytesIO(archive.read(name)), allow_pickle=False).dtype.kind in "fib"


def test_a_newer_file_is_refused_as_such(saved, tmp_path):
    newer = rewritten(
        saved, tmp_path / "new.sensor", lambda name, data: data.replace(b'"format": 1', b'"format": 2')
    )
    with pytest.raises(softassay.InputError, match="newer softassay"):
        softassay.load(newer)


def test_damage_anywhere_is_refused_or_harmless(saved, tmp_path, rng):
    whole, path, rows = saved.read_bytes(), tmp_path / "hurt.sensor", kiln(10, seed=1)
    expected, refused = softassay.load(saved).predict(rows), 0
    for place in rng.integers(len(whole), size=12):
        for hurt in (whole[:place], whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :]):
            path.write_bytes(hurt)
            try:
                assert softassay.load(path).predict(rows).equals(expected)
            except softassay.InputError as error:
                refused += "damaged" in str(error)
    assert refused >= 12


@pytest.mark.parametrize("spoil", [lambda a: a + 10_000, lambda a: a[:0], lambda a: a.astype(object)])
def test_arrays_that_do_not_fit_never_reach_a_compiled_loop(saved, tmp_path, spoil):
    def change(name, data):
        if not name.endswith(".npy") or (array := np.load(io.BytesIO(data))).dtype != np.int64:
            return data
        np.save(buffer := io.BytesIO(), spoil(array))
        return buffer.getvalue()

    with pytest.raises(softassay.InputError, match="damaged"):
        softassay.load(rewritten(saved, tmp_path / "odd.sensor", change))


def test_a_file_that_unpacks_to_too_much_is_refused(saved, monkeypatch):
    monkeypatch.setattr(storage, "LARGEST_UNPACKED", 1000)
    with pytest.raises(softassay.InputError, match="unpacks to more"):
        softassay.load(saved)


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (path := tmp_path / "kept.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("kept.csv", "old")]
