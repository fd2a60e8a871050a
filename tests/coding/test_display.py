from xml.etree import ElementTree

import pytest

from mdlcode import MDLCodeError
from mdlcode.coding import Codebook, construct


def test_the_tree_shows_codewords_and_free_branches():
    assert str(Codebook("x=0 y=11").tree()).splitlines() == [
        "●",
        "├─0  0  x",
        "└─1",
        "  ├─0  10  (free)",
        "  └─1  11  y",
    ]


def test_symbols_stay_text_in_svg():
    svg = construct({"<b>&": 2, "\x00": 1, "c": 1})._repr_svg_()
    texts = [node.text for node in ElementTree.fromstring(svg).findall(".//{*}text")]
    assert any("<b>& (2/4)" in text for text in texts)
    assert any(r"'\x00'" in text for text in texts)
    assert "2/4" in texts  # the fork above the two rare symbols


def test_symbols_stay_text_in_markdown_and_latex():
    report = Codebook({"<i>|*": "0", r"\input$%": "1"}).report()
    assert r"| \<i\>\|\* | 0 | 1 |" in report.to_markdown()
    assert r"\textbackslash{}input\$\% & 1 & 1 \\" in report.to_latex()


def test_a_huge_tree_is_refused_and_a_notebook_falls_back_to_text():
    code = construct([1] * 6000)
    with pytest.raises(MDLCodeError, match="too large"):
        code.tree()
    assert code._repr_svg_() is None
