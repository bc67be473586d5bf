import base64
import re
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest

import fwpolicy as fw
from fwpolicy.report.page import render
from fwpolicy.report.summary import conclusion
from fwpolicy.report.wording import amount
from tests.report.fits import ARMS, MARKUP, MATHS, doses, nobody


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data

    def drawn_text(self):
        drawings = (base64.b64decode(link.split(",")[1]) for link in self.links)
        return {text for svg in drawings for text in ElementTree.fromstring(svg).itertext()}


@pytest.fixture(scope="module")
def html():
    return render(doses(), {"Study": MARKUP})


def test_the_page_needs_no_other_file_and_keeps_users_text_as_text(html):
    page = Page(html)
    assert len(page.links) == 8
    assert all(link.startswith("data:image/svg+xml") for link in page.links)
    assert "script" not in page.tags
    assert conclusion(doses()) in page.text
    assert all(word in page.text for word in (MARKUP, MATHS, *ARMS, "jax"))
    assert {MARKUP, MATHS} <= page.drawn_text()


def test_a_loaded_result_gives_the_same_page(html, tmp_path):
    doses().save(tmp_path / "result.fwp")
    assert render(fw.load(tmp_path / "result.fwp"), {"Study": MARKUP}) == html


def test_the_notebook_view_of_treating_nobody_styles_only_itself():
    inline = nobody()._repr_html_()
    page = Page(inline)
    assert not page.tags & {"html", "body", "head"}
    assert "Treat nobody" in page.text
    styles = re.search("<style>(.*)</style>", inline, re.DOTALL)[1]
    selectors = [each for rule in re.findall(r"([^{}]+)\{", styles) for each in rule.split(",")]
    assert {selector.split()[0] for selector in selectors} == {".fwpolicy"}


def test_an_uncertified_tree_shows_its_rule_its_loss_and_its_caveat():
    tree = replace(doses().simplify(2), caveat="The models saw everything.")
    page = Page(tree.to_html())
    assert str(tree.policy) in page.text
    assert amount(tree, "gain", abs(tree.given_up.estimate)) in page.text
    assert "NOT CERTIFIED" in page.text
    assert "Certified policies" not in page.drawn_text()
