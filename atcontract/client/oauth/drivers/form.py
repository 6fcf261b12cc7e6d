"""Any server whose sign-in and consent pages are plain HTML forms."""

import re
from xml.etree.ElementTree import Element

from yarl import URL

from atcontract.client.exchange import Exchange
from atcontract.client.oauth.browser import Callback, resolve
from atcontract.client.oauth.drivers.driver import Driver
from atcontract.client.pages import read_page

_MAX_PAGES = 4
_USUAL_TYPES = {"input": "text", "button": "submit"}
_BUTTON_TYPES = ("submit", "button", "reset")
_YES = re.compile(r"\b(accept|allow|approve|authori[sz]e|continue|grant|log ?in|sign ?in|next)\b")
_NO = re.compile(r"\b(deny|reject|cancel|decline|refuse|don.t)\b")
_WHO = re.compile(r"user|handle|identifier|login|email|account")


class _Form:
    def __init__(self, form: Element) -> None:
        self.attributes = form.attrib
        controls = [
            {
                **each.attrib,
                "type": each.get("type", usual).lower(),
                "text": "".join(each.itertext()),
            }
            for each in form.iter()
            if (usual := _USUAL_TYPES.get(each.tag))
        ]
        self.buttons = [each for each in controls if each["type"] == "submit"]
        self.inputs = [each for each in controls if each["type"] not in _BUTTON_TYPES]
        self.passwords = sum(each["type"] == "password" and "name" in each for each in controls)

    def button(self, *, approving: bool) -> dict[str, str] | None:
        for button in self.buttons:
            words = f"{button['text']} {button.get('value', '')}".lower()
            if not _NO.search(words) and _YES.search(words) if approving else _NO.search(words):
                return button
        return None


class HtmlForm(Driver):
    """Works any sign-in that is made of plain HTML forms."""

    # Such servers tend to keep the pending request in the session cookie.
    concurrent = False

    @staticmethod
    def recognises(page: Exchange) -> bool:
        return _next_step(page, approving=True) is not None

    async def decide(self, page: Exchange, *, approving: bool) -> Exchange | Callback:
        passwords = 0
        for _ in range(_MAX_PAGES):
            step = _next_step(page, approving=approving)
            # Being asked twice means that the password was wrong; more tries could lock it.
            if step is None or (passwords := passwords + step[0].passwords) > 1:
                break
            reached = await self._submit(page, *step)
            if isinstance(reached, Callback):
                return reached
            page = reached
        return page

    async def _submit(
        self, page: Exchange, form: _Form, button: dict[str, str]
    ) -> Exchange | Callback:
        fields: dict[str, list[str]] = {}
        for each in [*form.inputs, button]:
            if each.get("name") and (value := self._value(each)) is not None:
                fields.setdefault(each["name"], []).append(value)
        url = resolve(page, button.get("formaction") or form.attributes.get("action", ""))
        # A password never goes into an address.
        if form.passwords or form.attributes.get("method", "").lower() == "post":
            return await self.browser.navigate(url, source=page, form=fields)
        return await self.browser.navigate(str(URL(url).with_query(fields)), source=page)

    def _value(self, control: dict[str, str]) -> str | None:
        kind = control["type"]
        if kind == "password":
            return self.login.password
        if kind in ("text", "email") and _WHO.search(control["name"].lower()):
            return self.login.handle
        if kind in ("checkbox", "radio"):
            return control.get("value", "on") if "checked" in control else None
        return control.get("value", "")


def _next_step(page: Exchange, *, approving: bool) -> tuple[_Form, dict[str, str]] | None:
    """The form to submit and the button to press. Two password fields mean a sign-up form."""
    forms = [form for form in map(_Form, read_page(page.text).iter("form")) if form.passwords < 2]
    forms.sort(key=lambda form: -form.passwords)
    for form in forms:
        if button := form.button(approving=approving):
            return form, button
        if form.passwords and (approving or not any(f.button(approving=False) for f in forms)):
            return form, form.button(approving=True) or {}
    return None
