"""Finding the token in what servers mail."""

import asyncio
import smtplib
from email.message import EmailMessage

import pytest

from atcontract.client import endpoints
from atcontract.client.mail import Mail, Mailbox, mail_sink

UUID = "0b9f1c1e-7a52-4c0e-9d3b-5f6a7b8c9d0e"
LONG = "MXxkaWQ6cGxjOmFiY3xzaWdudXB8ZW1haWw_-x"


@pytest.mark.parametrize(
    ("text", "token"),
    [
        ("Hello a-b.test. To go on, enter ABCDE-23456.", "ABCDE-23456"),
        (f"Hello @run12345.test, the confirmation code is: {UUID} It expires soon.", UUID),
        (f"Paste {UUID} into the app", UUID),
        (f"The code is: {LONG} Or open https://a.test/verify?token={LONG}&identifier=b", LONG),
        ("Open https://a.test/reset?id=1&token=a%2Bb.c.", "a+b.c"),
        ("Your token is abcde-fghij.", "abcde-fghij"),
        ("Enter 481516 within 10 minutes", "481516"),
        ("This code expires in 10 minutes. The code is required.", None),
        ("Welcome! Your handle is: @alice-smith.test, and your DID did:plc:abc234567", None),
    ],
)
def test_a_token_is_found_in_any_usual_form(text, token):
    assert Mail("", text).token == token


def deliver(port, mails):
    with smtplib.SMTP("127.0.0.1", port, local_hostname="localhost") as smtp:
        smtp.login("any", "thing")
        for subject, html in mails:
            message = EmailMessage()
            message["From"], message["To"], message["Subject"] = "pds@a.test", "me@a.test", subject
            message.set_content(html, subtype="html")
            smtp.send_message(message)


OTHER_MAIL = [("Hello", "Nothing here"), ("Verify your account", "OTHER-OTHER")]


@pytest.mark.parametrize(
    ("mails", "token"),
    [
        ([("Confirm the deletion", '<a href="/d?a=1&amp;token=right">Delete</a>')], "right"),
        ([("Konto löschen", "RIGHT-RIGHT")], "RIGHT-RIGHT"),
        ([("Your verification code", "RIGHT-RIGHT")], "RIGHT-RIGHT"),
    ],
)
async def test_a_token_is_found_behind_other_mail_after_a_sign_in(mails, token):
    async with mail_sink() as sink:
        inbox = await Mailbox(sink).watch("me@a.test")
        await asyncio.to_thread(deliver, sink.port, OTHER_MAIL + mails)
        assert await inbox.token(endpoints.REQUEST_ACCOUNT_DELETE, within=0.5) == token
