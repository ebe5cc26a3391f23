import errno
import json
import os
import pickle
import random
import re
import sys
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rpe
from reference.estimators import PICKLED, SAVED, each, ensemble
from reference.samples import blobs
from reference.states import leaves, python
from rpe._io.container import MAGIC, PREAMBLE
from rpe._io.version import VERSION

X, Y = blobs(40, 3, 3)
SAVED_FILES = sorted((Path(__file__).parent / "saved").glob("*/*.rpe"))
FILES = {f"{path.parent.name}/{path.stem}": path.read_bytes() for path in SAVED_FILES}
ANY_FILE = st.sampled_from(list(FILES)).map(FILES.get)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("storage") / "model.rpe"


def parts(content):
    size = PREAMBLE.unpack(content[:64])[3]
    return json.loads(content[64 : 64 + size]), content[64 + size + -size % 64 :]


def sealed(header, arrays, like=FILES["v1/mixture"]):
    """A file with a valid checksum, and the version of the file that it is `like`."""
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    body = text + bytes(-len(text) % 64) + arrays
    version = PREAMBLE.unpack(like[:64])[1]
    return PREAMBLE.pack(MAGIC, version, zlib.crc32(body, version * (version >= 4)), len(text), len(body)) + body


def opened(path, content, **options):
    path.write_bytes(content)
    return rpe.load(path, **options)


def assert_refused_or_usable(path, content):
    try:
        model = opened(path, content)
    except ValueError as error:
        assert str(error).startswith("Cannot load")
        return
    if model.n_features_in_ < 100:
        layout = model._contents.stage.layout
        shape = (9, model.n_features_in_, layout.length) if layout else (9, model.n_features_in_)
        rows = np.resize(np.abs(X), shape)  # a model of counts refuses negative values
        rows[0, 0] = np.nan if model._contents.stage.fills else 0
        assert np.abs(model.predict_proba(rows).sum(axis=1) - 1).max() < 1e-9
        for method in (model.typicality, lambda rows: model.explain(rows).values):
            try:
                assert np.isfinite(method(rows)).all()
            except ValueError as error:
                assert re.match("Only|This model was saved", str(error))


@each(SAVED)
def test_round_trip(estimator, path):
    frame = pd.DataFrame(X, columns=["a", "ü\n", "$x_$"])
    estimator.fit(frame, np.array(["1", "é", ""])[Y]).save(path)
    model = rpe.load(str(path))
    np.testing.assert_array_equal(model.predict_proba(frame), estimator.predict_proba(frame))
    assert (model.classes_.tolist(), model.feature_names_in_.tolist()) == (["", "1", "é"], list(frame))
    first = path.read_bytes()
    model.save(path)
    assert path.read_bytes() == first


@pytest.mark.parametrize(
    "labels",
    [
        [False, True],
        [-1, 1],
        [1.0, 5.0],
        np.array([3, 2**64 - 1], np.uint64),
        np.array(["a", "bc"], object),
        np.array([1, 2], ">i2"),
        [f"c{k}" for k in range(300)],
    ],
)
@pytest.mark.filterwarnings("ignore:Class")
def test_labels_survive(labels, path):
    labels = np.asarray(labels)
    rpe.BaggedNeighborClassifier(1).fit(np.arange(len(labels))[:, None], labels).save(path)
    predictions = rpe.load(path).predict(np.arange(len(labels))[:, None])
    assert predictions.tolist() == labels.tolist() and predictions.dtype.kind == labels.dtype.kind


@each(PICKLED)
def test_scikit_learn_members_need_pickle(estimator, tmp_path):
    with pytest.raises(ValueError, match="needs pickle"):
        estimator.fit(X, Y).save(tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_each_kind_of_damage_is_named(path):
    good = FILES["v1/ensemble-qda"]
    header, arrays = parts(good)
    huge = header | {"rule": header["rule"] | {"projections": {"array": "<f4", "shape": [2**40, 2**40]}}}
    for content, message in [
        (b"", "empty"),
        (pickle.dumps(header), "not an rpe model"),
        (good[:30], "truncated"),
        (good[:-1], "truncated"),
        (good + b"\0", "damaged"),
        (good[:-9] + b"\1" + good[-8:], "checksum"),
        (good[:8] + bytes([VERSION + 1]) + good[9:], f"format {VERSION + 1}, newer"),
        (sealed(huge, arrays), "more bytes than the file holds"),
        (sealed(b"[" * 100_000, b""), "not valid JSON"),
        (sealed(header | {"rule": header["rule"] | {"kind": "oracle"}}, arrays), "'kind' is 'oracle'"),
        (sealed(header | {"rule": header["rule"] | {"n_members": 17}}, arrays), "'projections' has shape"),
        (sealed(header | {"extra": 1}, arrays), "unknown fields"),
        (sealed(header, b"\xff" * 8 + arrays[8:]), "NaN"),
    ]:
        with pytest.raises(ValueError, match=message):
            opened(path, content)


def test_the_size_limit_can_be_raised(path):
    content = FILES["v1/forest-breiman"]
    with pytest.raises(ValueError, match="over the limit.*max_bytes"):
        opened(path, content, max_bytes=len(content) - 1)
    assert opened(path, content, max_bytes=len(content)).n_features_in_ == 3


@settings(max_examples=300)
@given(ANY_FILE, st.data())
def test_any_changed_byte_is_noticed(path, content, data):
    changed = bytearray(content)
    changed[data.draw(st.integers(0, 63) | st.integers(0, len(content) - 1))] ^= data.draw(st.integers(1, 255))
    with pytest.raises(ValueError, match="Cannot load"):
        opened(path, changed)


WORDS = [np.array(value, dtype).tobytes() for dtype in ("<i4", "<i8") for value in (0, 1, 2, 3, 24, -1, -2, 2**31 - 1)]
WORDS += [np.array(value, "<f8").tobytes() for value in (np.nan, np.inf, 1e308, -1e308, 1e99, 5e-324, -1.0)]
VALUES = [
    None,
    True,
    -1,
    0,
    1,
    2,
    16,
    17,
    2**63,
    10**30,
    0.0,
    5e-324,
    1e308,
    float("nan"),
    "",
    "knn",
    "lda",
    "foreign",
    "all",
    "<i8",
    "<f4",
    "object",
    "<M8[x]",
    [],
    [1],
    {},
]


@settings(max_examples=400)
@given(ANY_FILE, st.randoms(use_true_random=True), st.integers(0, 2**32))
def test_altered_arrays_with_valid_checksums(path, content, rng, seed):
    rng.seed(seed)
    header, arrays = parts(content)
    arrays = bytearray(arrays)
    for word in rng.choices(WORDS, k=rng.randint(1, 3)):
        at = rng.randrange(len(arrays) // len(word)) * len(word)
        arrays[at : at + len(word)] = word
    assert_refused_or_usable(path, sealed(header, arrays, content))


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("most_trials", [100, pytest.param(10**6, marks=pytest.mark.large)])
def test_altered_headers_with_valid_checksums(name, most_trials, path):
    header, arrays = parts(FILES[name])
    places = sorted({where[:depth] for where, _ in leaves(header) for depth in range(1, len(where) + 1)}, key=str)
    rng = random.Random(name)
    for place in rng.sample(places, min(most_trials, len(places))):
        parent = header
        for key in place[:-1]:
            parent = parent[key]
        original = parent[place[-1]]
        for parent[place[-1]] in rng.sample(VALUES, np.clip(most_trials // len(places), 1, len(VALUES))):
            assert_refused_or_usable(path, sealed(header, arrays, FILES[name]))
        parent[place[-1]] = original


def test_a_full_disk_leaves_the_earlier_file(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    (path := tmp_path / "model").write_bytes(b"earlier")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space.*model"):
        ensemble("lda").fit(X, Y).save(path)
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"earlier"]


@pytest.mark.skipif(sys.platform == "win32", reason="uses a POSIX limit on file size")
def test_a_crash_in_mid_write_leaves_the_earlier_file(tmp_path):
    (path := tmp_path / "model").write_bytes(FILES["v1/mixture"])
    code = """
        import resource, signal, sys, rpe
        model = rpe.load(sys.argv[1])
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        model.save(sys.argv[1])
    """
    assert python(code, path, check=False).returncode < 0
    assert path.read_bytes() == FILES["v1/mixture"]


@pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX links and modes")
def test_saving_keeps_links_and_permissions(tmp_path):
    (target := tmp_path / "target").touch(0o600)
    (link := tmp_path / "link").symlink_to(target)
    ensemble("lda").fit(X, Y).save(link)
    assert link.is_symlink() and target.stat().st_mode & 0o777 == 0o600 and rpe.load(target).n_features_in_ == 3


@pytest.mark.parametrize(
    ("name", "known"), [("v1/mixture", "root"), ("v2/mixture", "root"), ("v1/ensemble-qda", "qda")]
)
def test_an_unknown_view_or_base_is_an_error(name, known, path):
    header, arrays = parts(FILES[name])
    with pytest.raises(ValueError, match="is 'novel', (not one of|which is not a view's)"):
        opened(path, sealed(json.dumps(header).replace(f'"{known}"', '"novel"').encode(), arrays, FILES[name]))
