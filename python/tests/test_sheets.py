"""Paint by numbers."""

import pickle
from xml.etree import ElementTree

import numpy as np
import pypdfium2
import pytest
import shapely
from conftest import ROOT
from PIL import Image
from vectors import by_id, rings

import modeseek

PHOTO = ROOT / "samples/astronaut.png"


@pytest.fixture(scope="module")
def poster():
    return modeseek.segment(Image.open(PHOTO), preset="poster", colors=14)


def texts(group):
    return [element for element in group if element.tag.endswith("text")]


def box_of(text):
    x, y, size = (float(text.get(name)) for name in ("x", "y", "font-size"))
    half = 0.56 * size * len(text.text.strip()) / 2
    return shapely.box(x - half, y - 0.72 * size, x + half, y)


@pytest.mark.parametrize("paper", ["a4", "300x200mm"])
def test_the_sheet_its_legend_and_the_picture_have_the_same_areas_and_inks(poster, paper):
    result = poster.cut(paper=paper)
    groups = by_id(result.sheet())
    legend = dict(text.text.split() for text in texts(groups["legend"]))
    assert list(legend) == [str(number + 1) for number in range(len(legend))]
    numbered = [legend[text.text.strip()] for text in groups["numbers"]]
    printed = [path.get("fill") for path in groups["printed"]]
    assert printed and sorted(numbered + printed) == sorted(result.stats["color"])
    in_order = iter(result.stats["color"])
    assert all(color in in_order for color in numbered)
    assert set(legend.values()) == set(result.stats["color"])
    inks = result.stats["palette"][result.adjacency[:, :2] - 1]
    assert (inks[:, 0] != inks[:, 1]).all()

    outlines = shapely.MultiLineString(rings(groups["areas"]))
    assert not shapely.intersects(outlines, [box_of(text) for text in groups["numbers"]]).any()
    assert min(float(text.get("font-size")) for text in groups["numbers"]) >= 6 * 25.4 / 72
    assert pickle.loads(pickle.dumps(result)).sheet() == result.sheet()


def test_larger_paper_gives_more_areas(poster):
    assert poster.cut(paper="a5").count < poster.cut(paper="letter").count < poster.cut(paper="a3").count


def test_without_paper_no_area_is_lost_and_a_number_may_stand_beside_its_own():
    picture = np.zeros((300, 2000), "u1")
    picture[100:102, 100:102] = picture[:, 1000:] = 255
    groups = by_id(modeseek.segment(picture, colors=2, min_size=1).sheet())
    assert [text.text.strip() for text in groups["numbers"]] == ["1", "2", "2"]
    [(start, end)] = rings(groups["pointers"])
    assert box_of(groups["numbers"][2]).distance(shapely.Point(end)) < 1 < np.hypot(*(end - start))


def test_the_pdf_has_the_papers_size_and_the_numbers(poster, command, tmp_path):
    for _ in range(2):
        command(f"{PHOTO} --preset poster --colors 14 --paper a4 --sheet sheet.pdf")
    result = poster.cut(paper="a4")
    assert (tmp_path / "sheet.pdf").read_bytes() == result.sheet_pdf()
    [page] = pypdfium2.PdfDocument(tmp_path / "sheet.pdf")
    np.testing.assert_allclose(page.get_size(), (595.3, 841.9), atol=0.1)
    assert ElementTree.fromstring(result.sheet()).get("height") == "297mm"
    assert f"1 {result.stats['color'][0]}" in page.get_textpage().get_text_bounded()


def test_paper_needs_inks_and_room_for_their_legend(poster):
    for keywords, cause in [({"colors": "all"}, "needs a limited palette"), ({"colors": 500}, "legend")]:
        with pytest.raises(ValueError, match=cause):
            poster.cut(paper="a5", **keywords)
