"""The sink and the site as a run hosts them for a server of the user's own."""

import asyncio
import smtplib
from email.message import EmailMessage

import aiohttp
import pytest

from atcontract.client.hosting import open_site
from atcontract.client.mail import open_mailbox
from atcontract.local.stack import reserved_port
from atcontract.protocol.errors import InputError


@pytest.fixture
def port():
    with reserved_port() as reserved:
        yield reserved


def send(port, to, html):
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = "pds@example.test", to, "Code"
    message.set_content(html, subtype="html", cte="base64")
    with smtplib.SMTP("127.0.0.1", port, local_hostname="localhost") as smtp:
        smtp.send_message(message)


async def test_an_inbox_holds_its_own_new_mail_in_order(port):
    async with open_mailbox(f"smtp://127.0.0.1:{port}") as mailbox:
        await asyncio.to_thread(send, port, "a@example.test", "OLDER-OLDER")
        inbox = await mailbox.watch("A@example.test")
        waiting = asyncio.create_task(inbox.next())
        for to, html in [
            ("b@example.test", "OTHER-OTHER"),
            ("a@example.test", "<style>STYLE-STYLE</style><b>ABCDE-23456</b>"),
            ("a@example.test", "<p>No &amp; code</p>"),
        ]:
            await asyncio.to_thread(send, port, to, html)
        first, second = await waiting, await inbox.next()
    assert (first.subject, first.token) == ("Code", "ABCDE-23456")
    assert "ABCDE" not in repr(first)
    assert (second.text, second.token) == ("No & code", None)


@pytest.mark.parametrize(
    "url", ["imap://localhost:1", "smtp://localhost", "smtp://localhost:99999"]
)
async def test_a_bad_mailbox_is_named(url):
    with pytest.raises(InputError, match=url):
        async with open_mailbox(url):
            pass


async def test_the_site_serves_its_origin_behind_a_tunnel_that_rewrites_host(port):
    async with (
        open_site("https://tunnel.test/", str(port)) as site,
        aiohttp.ClientSession(f"http://127.0.0.1:{port}") as http,
    ):
        visits = site.publish(site.url("/a.json"), {"a": 1})
        assert await (await http.get("/a.json?b=2")).json() == {"a": 1}
        assert (await http.get("/a.json", headers={"Host": "sub.tunnel.test"})).status == 404
    assert [str(visit.url) for visit in visits] == ["https://tunnel.test/a.json?b=2"]
