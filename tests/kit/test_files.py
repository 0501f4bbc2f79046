import pytest
from hypothesis import given
from hypothesis import strategies as st

from course_kit.files import decode, document_kind, is_assumed, write_atomically
from course_kit.sample_text import WEEK
from course_lib.errors import CourseError

UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le"]
ACCENTED = ["café", "Muñoz", "José", "“quoted”", "£5", "Søren", "Müller, François", "naïve"]


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff")))
def test_valid_utf_8_is_always_read_as_that(text):
    assert decode(text.encode(), "a file") == (text, "utf-8")


@pytest.mark.parametrize("start", ["OTTO: ", "BMW ", "MZ", "ID3", "# coding: latin-1\n", "+AOk-"])
def test_a_text_that_starts_like_another_kind_of_file_is_still_text(start):
    text = f"{start}{WEEK} café"
    assert decode(text.encode(), "a file") == (text, "utf-8")
    assert document_kind(text.encode()) == ""


@pytest.mark.parametrize("encoding", UNICODE)
@pytest.mark.parametrize("text", ['{"n_layer": 2}', "Вчера мы пошли в пекарню за хлебом. " * 9])
def test_every_form_of_unicode_is_read_without_an_assumption(text, encoding):
    found, used = decode(text.encode(encoding), "a file")
    assert found == text and not is_assumed(used)


@pytest.mark.parametrize("word", ACCENTED)
@pytest.mark.parametrize(
    "layout",
    ["student,points\r\n{},1\r\n", WEEK + " {}", 80 * WEEK + " {}"],
    ids=["sheet", "text", "book"],
)
def test_a_few_accents_are_read_rightly_in_utf_8_and_in_windows_own_encoding(word, layout):
    text = layout.format(word)
    assert decode(text.encode(), "a file") == (text, "utf-8")
    assert decode(text.encode("cp1252"), "a file") == (text, "cp1252")


@pytest.mark.parametrize(
    ("data", "encoding", "cause"),
    [
        (bytes(range(256)), None, "a file holds binary data"),
        (b"caf\xe9", "utf-8", "a file is not in the encoding utf-8"),
        (b"text", "klingon", "no text encoding called 'klingon'"),
        (b"text", "base64", "no text encoding called 'base64'"),
    ],
)
def test_what_cannot_be_read_is_refused_with_the_cause(data, encoding, cause):
    with pytest.raises(CourseError, match=cause):
        decode(data, "a file", encoding)


@pytest.mark.parametrize(
    ("data", "kind"),
    [
        (b"%PDF-1.7\n", "a PDF"),
        (b"\x89PNG\r\n\x1a\n", "an image"),
        (b"PK\3\4" + bytes(30), "a zip or an Office document"),
        (b"{\\rtf1\\ansi", "a rich text document"),
        (b'{"cells": []}', ""),
        (b"", ""),
    ],
)
def test_a_documents_kind(data, kind):
    assert document_kind(data) == kind


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "new folder" / "file"
    write_atomically(path, b"old")
    with pytest.raises(TypeError):
        write_atomically(path, "not bytes")
    assert [(file.name, file.read_bytes()) for file in path.parent.iterdir()] == [("file", b"old")]


def test_a_file_that_windows_will_not_replace_is_named(tmp_path, monkeypatch):
    def as_on_windows(*_, **__):
        raise OSError("failed to replace")

    monkeypatch.setattr("boltons.fileutils.atomic_rename", as_on_windows)
    with pytest.raises(PermissionError, match=r"open in another program.*marks\.csv"):
        write_atomically(tmp_path / "marks.csv", b"new")
