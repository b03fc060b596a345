"""Folders are written and read alike on every system."""

import os
from pathlib import Path

import pytest

import yoked
from yoked.exchange.folders import write_folder
from yoked.runner.execute.checks import check_writable


def test_an_export_waits_for_a_virus_scanner(tmp_path, monkeypatch):
    faults = [PermissionError(13, "Access is denied")] * 2

    def scanned(real):
        def move(source, target):
            if Path(source).is_dir() and faults:
                raise faults.pop()
            return real(source, target)

        return move

    for name in ("rename", "replace"):
        monkeypatch.setattr(Path, name, scanned(getattr(Path, name)))
    write_folder(tmp_path / "out", [("sub-1/table.tsv", b"rows")])
    assert (faults, (tmp_path / "out/sub-1/table.tsv").read_bytes()) == ([], b"rows")


def test_a_drive_that_is_not_there_is_bad_input(tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(yoked.InputError, match="is no folder that can be written to"):
        patch.setattr(os.path, "exists", lambda path: False)
        patch.setattr(Path, "is_dir", lambda path: False)
        check_writable(tmp_path / "sessions")
