import pytest

from course_kit.content import content_root
from course_lib.errors import CourseError
from course_tools.authoring.build import select
from course_tools.catalogue import find, graded_sheets
from course_tools.cli import sample_class
from tests.tools.grading.classroom import grade, lay_out

HEADS = "03_multi_head_attention"
WORDS = ["3", "03", "03_multi", "multi_head_attention", HEADS.upper(), f"exercises/{HEADS}.ipynb"]


@pytest.mark.parametrize("word", WORDS)
def test_every_command_finds_the_same_sheet(word, tmp_path, capsys):
    assert [sheet.name for sheet in graded_sheets([word])] == [HEADS]  # `course release`
    assert {source.path.stem for source in select(content_root(), [word])} == {HEADS}
    download = lay_out(tmp_path / "in", {"ada.pdf": b"%PDF-1.7"})
    run, _ = grade(download, tmp_path / "out", worksheets=[word])
    assert [sheet.name for sheet in run.results.worksheets] == [HEADS]
    with pytest.raises(SystemExit, match="0"):
        sample_class.main(["--out", str(tmp_path / "demo"), "--students", "1", "--worksheet", word])
    assert HEADS in capsys.readouterr().out


def test_a_number_is_not_a_prefix_and_a_whole_name_is_not_either():
    names = ["01_a", "01_a_extra", "10_b", "11_c"]
    assert find(["1"], names) == ["01_a", "01_a_extra"]
    assert find(["01_a"], names) == ["01_a"]
    assert find(["11, b", "10"], names) == ["10_b", "11_c"]


@pytest.mark.parametrize("word", ["", "99", "attention", "03_other"])
def test_an_unknown_word_is_refused_with_the_choices(word):
    with pytest.raises(CourseError, match=f"no worksheet '{word}'; choose from {HEADS}"):
        find([word], [HEADS])
