"""Reading a web page, as far as its forms and the files that it loads."""

from contextlib import suppress
from html.parser import HTMLParser
from xml.etree.ElementTree import Element, SubElement

TEXT = "#text"
_CONTAINERS = ("form", "button", "script", "style", "title", "noscript")


class _Parser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.open = {"": Element("page")}

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.handle_endtag(tag)
        element = self._add(tag, {name: value or "" for name, value in attrs})
        if tag in _CONTAINERS:
            self.open[tag] = element

    def handle_endtag(self, tag: str) -> None:
        while tag in self.open:
            self.open.popitem()

    def handle_data(self, data: str) -> None:
        self._add(TEXT, {}).text = data

    def _add(self, tag: str, attributes: dict[str, str]) -> Element:
        return SubElement([*self.open.values()][-1], tag, attributes)


def read_page(html: str) -> Element:
    """Only forms, buttons and what is not shown have children. Text is in `TEXT` elements."""
    parser = _Parser()
    # That is how some Python versions reject a malformed declaration.
    with suppress(AssertionError):
        parser.feed(html)
    return parser.open[""]
