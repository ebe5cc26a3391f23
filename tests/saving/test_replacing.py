"""What `save` does to the file and the folder that are already there."""

import os
import stat
import sys

import pytest

import rpe

MODEL = rpe.BaggedNeighborClassifier(1).fit([[0], [0], [0], [1], [1], [1]], [0, 0, 0, 1, 1, 1]).model_

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="POSIX files")


def test_the_owner_and_group_are_kept(tmp_path):
    if os.geteuid() != 0:
        pytest.skip("needs root")
    (path := tmp_path / "model.rpe").touch(0o640)
    os.chown(path, 1234, 4321)
    MODEL.save(path)
    assert (path.stat().st_uid, path.stat().st_gid, stat.S_IMODE(path.stat().st_mode)) == (1234, 4321, 0o640)


def test_the_group_is_kept_where_the_owner_cannot_be(tmp_path, monkeypatch):
    def fchown(descriptor, owner, group):
        if owner != -1:
            raise PermissionError
        groups.append(group)

    groups = []
    (path := tmp_path / "model.rpe").touch()
    monkeypatch.setattr(os, "fchown", fchown)
    MODEL.save(path)
    assert groups == [path.stat().st_gid] and rpe.load(path).n_features_in_ == 1


def test_a_pipe_is_refused_even_through_a_link(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "link").symlink_to("pipe")
    for name in ("pipe", "link"):
        with pytest.raises(OSError, match=f"Not a regular file.*{name}"):
            MODEL.save(tmp_path / name)
    assert (tmp_path / "pipe").is_fifo() and len(list(tmp_path.iterdir())) == 2


def test_the_folder_is_synced_after_the_rename(tmp_path, monkeypatch):
    synced, path = [], tmp_path / "model.rpe"
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.append((os.fstat(descriptor).st_ino, path.exists())))
    MODEL.save(path)
    assert synced == [(path.stat().st_ino, False), (tmp_path.stat().st_ino, True)]
