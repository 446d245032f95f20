import pytest

from fairhear import InputError
from fairhear.runtime.results_folder import ResultsFolder


def write_folder(folder, files, inputs, command="audit"):
    ResultsFolder(folder, command, inputs).write(files)


def visible(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name[0] != ".")
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


def test_a_second_run_replaces_its_own_files_and_no_others(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    write_folder(tmp_path, {"result.json": "1", "cohorts/old.json": "1"}, [])
    write_folder(tmp_path, {"result.json": "2", "cohorts/new.json": "2"}, [])
    assert visible(tmp_path) == {"notes.txt": "mine", "result.json": "2", "cohorts/new.json": "2"}


def test_a_file_that_someone_edited_is_kept(tmp_path):
    write_folder(tmp_path, {"result.json": "1", "list.csv": "blank"}, [])
    (tmp_path / "list.csv").write_text("filled in")
    with pytest.raises(InputError, match=r"list\.csv was not written by .* or was changed"):
        write_folder(tmp_path, {"result.json": "2", "list.csv": "blank"}, [])
    write_folder(tmp_path, {"result.json": "3"}, [])
    assert visible(tmp_path) == {"result.json": "3", "list.csv": "filled in"}


def test_another_commands_results_are_kept(tmp_path):
    write_folder(tmp_path, {"result.json": "1", "cohorts/old.json": "1"}, [])
    with pytest.raises(InputError, match="not written by fairhear value"):
        write_folder(tmp_path, {"result.json": "2"}, [], "value")
    assert len(visible(tmp_path)) == 2


def test_an_input_is_never_replaced(tmp_path):
    write_folder(tmp_path, {"cohorts/old.json": "1"}, [])
    with pytest.raises(InputError, match="would overwrite the input"):
        write_folder(tmp_path, {"result.json": "2"}, [tmp_path / "cohorts" / "old.json"])


def test_a_failure_while_writing_leaves_the_earlier_result_whole(tmp_path):
    def full_disk(path):
        raise OSError("No space left on device")

    write_folder(tmp_path, {"result.json": "1", "table": "1"}, [])
    with pytest.raises(OSError, match="No space"):
        write_folder(tmp_path, {"result.json": "2", "table": full_disk}, [])
    assert visible(tmp_path) == {"result.json": "1", "table": "1"}


def test_one_file_is_replaced_and_the_others_stay_ours(tmp_path):
    folder = ResultsFolder(tmp_path, "train", [])
    folder.write({"result.json": "1", "weights": "w"})
    weights = (tmp_path / "weights").stat().st_ino
    folder.replace("result.json", "2")
    assert visible(tmp_path) == {"result.json": "2", "weights": "w"}
    assert (tmp_path / "weights").stat().st_ino == weights
    folder.write({"result.json": "3"})
    assert visible(tmp_path) == {"result.json": "3"}
    (tmp_path / "result.json").write_text("mine")
    with pytest.raises(InputError, match="was changed"):
        folder.replace("result.json", "4")
