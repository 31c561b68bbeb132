import socket
import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays_of

from tests.support.s3 import s3_server
from wherenext.model_store.format import decode, encode
from wherenext.model_store.store import ModelStore
from wherenext.recommender.types import UnusableModel

ARRAYS = {"vectors": np.arange(12, dtype=np.float32).reshape(3, 4), "empty": np.zeros((0, 8))}
FILE = b"".join(encode(ARRAYS))


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    with s3_server(tmp_path_factory.mktemp("s3")) as variables:
        yield variables


@pytest.fixture(params=["folder", "s3"])
def store(request, tmp_path, monkeypatch):
    if request.param == "folder":
        return ModelStore(str(tmp_path / "models"))
    for name, value in request.getfixturevalue("s3").items():
        monkeypatch.setenv(name, value)
    return ModelStore(f"s3://models/{tmp_path.name}")


@settings(derandomize=True, max_examples=50, deadline=None)
@given(
    st.dictionaries(
        st.text(),
        arrays_of.arrays(
            st.sampled_from(["f2", "f4", ">f8", "u1", "i8", "?"]),
            arrays_of.array_shapes(min_dims=0, min_side=0),
        ).map(np.transpose),
        max_size=4,
    )
)
def test_any_arrays_come_back_the_same_and_read_only(arrays):
    loaded = decode(b"".join(encode(arrays)))
    assert list(loaded) == list(arrays)
    for name, array in arrays.items():
        np.testing.assert_array_equal(loaded[name], array, strict=True)
        assert not loaded[name].flags.writeable


def test_every_cut_and_every_changed_byte_is_noticed():
    for at in range(len(FILE)):
        for damaged in (FILE[:at], FILE[:at] + bytes([FILE[at] ^ 1]) + FILE[at + 1 :]):
            with pytest.raises(UnusableModel):
                decode(damaged)


def test_a_later_format_is_named_as_such():
    with pytest.raises(UnusableModel, match="format 99, which needs a later wherenext"):
        decode(FILE[:8] + struct.pack("<I", 99) + FILE[12:])


def test_objects_are_refused_and_leave_nothing_behind(tmp_path):
    with pytest.raises(ValueError, match="names"):
        ModelStore(str(tmp_path)).publish({"names": np.array([{}])})
    assert list(tmp_path.iterdir()) == []


def test_versions_are_published_listed_loaded_and_deleted(store, tmp_path):
    large = np.arange(3_000_000)  # several parts of an upload
    assert store.versions() == []
    first, second = store.publish(ARRAYS), store.publish({"large": large})
    assert store.versions() == sorted([first, second])
    np.testing.assert_array_equal(store.load(first)["vectors"], ARRAYS["vectors"])
    np.testing.assert_array_equal(store.load(second, tmp_path)["large"], large)

    store.delete(first)
    assert store.versions() == [second]
    for shared_folder in (None, tmp_path):
        with pytest.raises(UnusableModel, match="missing"):
            store.load(first, shared_folder)


def test_a_wrong_s3_secret_is_one_line_with_the_error_code(s3, monkeypatch):
    for name, value in (s3 | {"AWS_SECRET_ACCESS_KEY": "wrong"}).items():
        monkeypatch.setenv(name, value)
    with pytest.raises(
        OSError, match=r"^s3://models/a: [^\n]*403[^\n]*SignatureDoesNotMatch[^\n]*$"
    ):
        ModelStore("s3://models/a").publish(ARRAYS)


@pytest.mark.parametrize("shared", [False, True])
def test_a_loaded_model_survives_the_loss_of_its_file(tmp_path, shared):
    store = ModelStore(str(tmp_path / "models"))
    version = store.publish(ARRAYS)
    loaded = store.load(version, tmp_path if shared else None)
    (tmp_path / "models" / f"{version}.model").write_bytes(b"")
    assert loaded["vectors"].sum() == 66
    with pytest.raises(UnusableModel, match="cut short"):
        store.load(version)


def test_what_a_killed_writer_left_is_never_listed_and_is_cleared(tmp_path):
    store = ModelStore(str(tmp_path))
    (tmp_path / "20270102T101500Z-3f9a.model.partial").write_bytes(FILE[:100])
    assert store.versions() == []
    version = store.publish(ARRAYS)
    assert [path.name for path in tmp_path.iterdir()] == [f"{version}.model"]


def test_a_silent_s3_is_not_waited_for(s3, monkeypatch):
    monkeypatch.setattr("wherenext.model_store.bucket.SILENCE_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        endpoint = {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{silent.getsockname()[1]}"}
        for name, value in (s3 | endpoint).items():
            monkeypatch.setenv(name, value)
        with pytest.raises(OSError, match="s3://models/any"):
            ModelStore("s3://models/any").load("20270102T101500Z-3f9a")
