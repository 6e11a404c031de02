"""XML, HTML and SVG as trees, so that no text is ever taken for markup."""

from xml.etree.ElementTree import Element

from tabship.parity.reports.wording import visible

Child = Element | str | None


def element(tag: str, /, *children: Child, **attributes: str | float | None) -> Element:
    """An underscore in an attribute's name stands for a hyphen, and is dropped at the end, as in `class_`."""
    made = Element(tag)
    for name, value in attributes.items():
        if value is not None:
            text = f"{value:.1f}" if isinstance(value, float) else visible(str(value))
            made.set(name.rstrip("_").replace("_", "-"), text)
    for child in children:
        if isinstance(child, Element):
            made.append(child)
        elif child and len(made):
            made[-1].tail = (made[-1].tail or "") + visible(child)
        elif child:
            made.text = (made.text or "") + visible(child)
    return made
