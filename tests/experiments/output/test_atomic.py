"""Only our own unedited output is replaced."""

import io

import pytest
from PIL import Image, PngImagePlugin

import mixcover as mc
from mixcover.experiments.output.atomic import CREATOR, write_output
from mixcover.experiments.output.style import rendered


def line(slope, kind):
    return rendered(lambda axes: axes.plot([0, slope]), kind)


def annotated(pdf):
    """A reader saves a note as an update at the end of the file."""
    return pdf + b"99 0 obj\n<< /Type /Annot >>\nendobj\nstartxref\n0\n%%EOF\n"


def cropped(png):
    image, notes, out = Image.open(io.BytesIO(png)), PngImagePlugin.PngInfo(), io.BytesIO()
    image.verify()  # every chunk's checksum, the seal's too
    notes.add_text("Creator", CREATOR)
    Image.open(io.BytesIO(png)).crop((0, 0, 9, 9)).save(out, "png", pnginfo=notes)
    return out.getvalue()


@pytest.mark.parametrize(("kind", "edit"), [("pdf", annotated), ("png", cropped)])
def test_an_edited_figure_is_the_users(kind, edit, tmp_path):
    path = tmp_path / f"figure.{kind}"
    for slope in (1, 2):
        write_output(path, data := line(slope, kind), path.suffix, overwrite=False)
    assert path.read_bytes()[-12:] == data[-12:]
    path.write_bytes(edited := edit(path.read_bytes()))
    with pytest.raises(mc.InputError, match="--overwrite"):
        write_output(path, data, path.suffix, overwrite=False)
    assert path.read_bytes() == edited


def test_rows_added_to_a_table_are_not_lost(tmp_path):
    path = tmp_path / "table.csv"
    for _ in range(2):
        write_output(path, "a,b\n1,2\n", ".csv", overwrite=False)
    path.write_text("a,b\n1,2\n3,4\n")
    with pytest.raises(mc.InputError, match="--overwrite"):
        write_output(path, "a,b\n1,2\n", ".csv", overwrite=False)
