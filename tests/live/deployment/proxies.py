"""Real nginx and Caddy on loopback, before one reference PDS. Each setup has a port of its own."""

import os
import re
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime, timedelta

import trustme

from atcontract.local.stack import reserved_port

HOST = "pds.example.edu"

NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {}
http {
    access_log off;
    client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp;
    uwsgi_temp_path tmp; scgi_temp_path tmp;
    proxy_cache_path cache keys_zone=api:1m;
    %s
}
"""
# It gets no certificates, asks about none, opens no other port and leaves the trust store alone.
CADDY = """{
    admin off
    auto_https off
    ocsp_stapling off
    skip_install_trust
    servers {
        protocols h1
    }
}
%s
"""


def program(name):
    """Debian keeps nginx off an ordinary user's path."""
    return shutil.which(name) or shutil.which(name, path="/usr/sbin")


class Certificates:
    """Files of a private authority, which issues through an intermediate as public ones do."""

    def __init__(self, folder):
        root = trustme.CA()
        self._issuer, self._folder = root.create_child_ca(), folder
        self.ca_file = folder / "ca.pem"
        root.cert_pem.write_to_path(self.ca_file)

    def issue(self, name, names=(HOST, f"*.{HOST}"), days=(-30, 60), chain=True):
        start, end = (datetime.now(UTC) + timedelta(days=each) for each in days)
        leaf = self._issuer.issue_cert(*names, not_before=start, not_after=end)
        certificate, key = (self._folder / f"{name}.{kind}" for kind in ("pem", "key"))
        pems = leaf.cert_chain_pems if chain else leaf.cert_chain_pems[:1]
        certificate.write_bytes(b"".join(pem.bytes() for pem in pems))
        leaf.private_key_pem.write_to_path(key)
        return certificate, key


def _nginx_site(text, port, certificate, key):
    text = text.replace("listen 443 ssl;", f"listen 127.0.0.1:{port} ssl;")
    text = re.sub(r"ssl_certificate \S+", f"ssl_certificate {certificate};", text)
    return re.sub(r"ssl_certificate_key \S+", f"ssl_certificate_key {key};", text)


def _caddy_site(text, port, certificate, key):
    names, _, body = text.partition(" {\n")
    addresses = ", ".join(f"https://{name}:{port}" for name in names.split(", "))
    body = re.sub(r"tls \S+ \S+", f"tls {certificate} {key}\nbind 127.0.0.1", body)
    return f"{addresses} {{\n{body}"


@contextmanager
def serving(name, sites, folder):
    """`sites` maps a label to a site's text, certificate and key. Gives the port of each."""
    with ExitStack() as held:
        ports = {label: held.enter_context(reserved_port()) for label in sites}
        with _running(name, sites, ports, folder):
            yield ports


@contextmanager
def _running(name, sites, ports, folder):
    template, site = (NGINX, _nginx_site) if name == "nginx" else (CADDY, _caddy_site)
    config, log = folder / f"{name}.conf", folder / f"{name}.log"
    config.write_text(
        template
        % "\n".join(site(text, ports[label], *tls) for label, (text, *tls) in sites.items())
    )
    arguments = {
        "nginx": ["-e", "stderr", "-p", folder, "-c", config],
        "caddy": ["run", "--adapter", "caddyfile", "--config", config],
    }
    with log.open("w") as output:
        process = subprocess.Popen(
            [program(name), *arguments[name]],
            env={"HOME": os.fspath(folder)},
            cwd=folder,
            stdout=output,
            stderr=output,
        )
    try:
        for port in ports.values():
            while not _listens(port):
                assert process.poll() is None, log.read_text()
                time.sleep(0.05)
        yield
    finally:
        process.kill()
        process.wait()


def _listens(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False
