"""The pictures that a solver draws are kept without being asked for."""

import os

from optserver_worker.pictures import MOST_PICTURES, PICTURE_BYTES, DrawnPictures


def test_only_what_the_solver_drew_in_its_own_folder_is_found(tmp_path):
    folder, outside = tmp_path / "work", tmp_path / "outside"
    for path in (folder / "plots", folder / ".cache", outside):
        path.mkdir(parents=True)
    for path in (folder / "logo.png", folder / "redrawn.png", outside / "private.png"):
        path.write_text("old")
    pictures = DrawnPictures(folder, ["logo.png", "redrawn.png", "deck.inp"])
    for name in ("redrawn.png", "plots/Mach.JPG", "cp.svg", ".cache/icon.png", "page.html"):
        (folder / name).write_text("drawn")
    (folder / "empty.png").touch()
    (folder / "vast.png").write_bytes(bytes(PICTURE_BYTES + 1))
    (folder / "link.png").symlink_to(outside / "private.png")
    (folder / "linked").symlink_to(outside)
    assert list(pictures.find(folder)) == ["cp.svg", "plots/Mach.JPG", "redrawn.png"]


def test_of_many_frames_the_latest_are_kept(tmp_path):
    for number in range(30):
        (path := tmp_path / f"{number}.png").write_text("frame")
        os.utime(path, (number, number))
    assert list(DrawnPictures(tmp_path, []).find(tmp_path)) == [f"{k}.png" for k in range(30 - MOST_PICTURES, 30)]
