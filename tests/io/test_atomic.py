import os
import stat

import pytest

from fwpolicy.io.atomic import replacing_all


def write(paths):
    with replacing_all(paths) as drafts:
        for draft in drafts:
            draft.write_text("new")


@pytest.mark.parametrize("held", ["a", "c", "d"])
@pytest.mark.parametrize("error", [PermissionError(13, "Access is denied"), KeyboardInterrupt()])
def test_a_file_that_cannot_be_replaced_leaves_all_as_they_were(tmp_path, monkeypatch, held, error):
    def replace(draft, target, replace=os.replace):
        if target.name == held:
            raise error
        replace(draft, target)

    for name in "acd":
        (tmp_path / name).write_text(name)
    monkeypatch.setattr("pathlib.Path.replace", replace)
    with pytest.raises(type(error)) as caught:
        write([tmp_path / name for name in "abcd"])
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {n: n for n in "acd"}
    assert caught.type is KeyboardInterrupt or caught.value.filename == str(tmp_path / held)


@pytest.mark.skipif(os.name != "posix", reason="Windows has no such modes")
def test_a_replaced_file_stays_private_and_no_copy_is_left(tmp_path):
    (tmp_path / "a").touch(mode=0o600)
    write([tmp_path / "a", tmp_path / "b"])
    assert [path.read_text() for path in tmp_path.iterdir()] == ["new", "new"]
    assert stat.S_IMODE((tmp_path / "a").stat().st_mode) == 0o600
