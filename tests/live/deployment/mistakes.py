"""Operators' mistakes, each as an edit to the configurations in docs/self-hosting.md."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from tests.live.deployment.proxies import HOST

PAGE = (Path(__file__).parents[3] / "docs/self-hosting.md").read_text()
SOUND = {
    name: re.search(f"```{language}\n(.*?)```", PAGE, re.DOTALL)[1].replace("pds.example.com", HOST)
    for name, language in {"nginx": "nginx", "caddy": "caddyfile"}.items()
}
PDS = "127.0.0.1:3000"
FIREHOSE = "/xrpc/com.atproto.sync.subscribeRepos"
# No request has a password to compare with it.
UNUSED_HASH = "$2a$04$" + "a" * 53


def swap(old, new=""):
    def edit(text):
        assert old in text
        return text.replace(old, new)

    return edit


def add(lines):
    """To the site as a whole."""
    return lambda text: f"{text.rstrip().removesuffix('}')}{lines}\n}}\n"


def within(path, lines):
    """To a copy of nginx's location, for one path."""

    def edit(text):
        body = re.search(r"location / \{(.*?)\}", text, re.DOTALL)[1]
        body = body.replace("proxy_read_timeout 1d;", "")
        return add(f"location {path} {{ {body} {lines} }}")(text)

    return edit


def proxying(lines):
    """To Caddy's reverse_proxy."""
    return swap(f"reverse_proxy {PDS}", f"reverse_proxy {PDS} {{\n{lines}\n}}")


def unchanged(text):
    return text


@dataclass(frozen=True)
class Mistake:
    # The id of its cause. For one that ends the run with status 2, words of the error.
    diagnosis: str
    # For each proxy that can make it: the edit, and the directive that the fix has to name.
    nginx: tuple[Callable, str] | None
    caddy: tuple[Callable, str] | None
    certificate: Mapping = field(default_factory=dict)
    wildcard_dns: bool = True
    # Whether it takes a light run on a supplied account.
    writes: bool = False
    arguments: tuple[str, ...] = ()
    # It leaves the protocol's rules kept, so the run still exits with 0.
    warns: bool = False


CACHE = "proxy_cache api; proxy_cache_key $server_port$host$request_uri; proxy_cache_valid 10m;"
ALLOW_ORIGIN = "Access-Control-Allow-Origin"
ALLOW_LIST = (
    f'add_header {ALLOW_ORIGIN} *; add_header Access-Control-Allow-Headers "Authorization, '
    'Content-Type, DPoP"; return 204;'
)

FOUND = {
    "websocket-not-forwarded": Mistake(
        "websocket-blocked",
        (swap("proxy_set_header Upgrade $http_upgrade;"), "proxy_set_header Upgrade"),
        (proxying("header_up -Upgrade"), "header_up -Upgrade"),
    ),
    "read-timeout": Mistake(
        "firehose-cut-off",
        (within(FIREHOSE, "proxy_read_timeout 2s;"), "proxy_read_timeout"),
        (
            add(f"reverse_proxy {FIREHOSE} {PDS} {{\ntransport http {{\nread_timeout 2s\n}}\n}}"),
            "read_timeout",
        ),
        arguments=("--allow-slow", "--max-time=60"),
        warns=True,
    ),
    "upload-cap": Mistake(
        "upload-capped",
        (swap("client_max_body_size 100m;"), "client_max_body_size"),
        (add("request_body {\nmax_size 1MB\n}"), "max_size"),
        writes=True,
        warns=True,
    ),
    # Caddy has no cache without a plugin.
    "cache": Mistake("cached", (add(CACHE), "proxy_cache"), None, writes=True),
    "cache-of-everything": Mistake(
        "cached-private",
        (add(f"{CACHE} proxy_ignore_headers Cache-Control Vary;"), "proxy_cache"),
        None,
        writes=True,
    ),
    "authorization-stripped": Mistake(
        "authorization-dropped",
        (
            swap("proxy_http_version", 'proxy_set_header Authorization ""; proxy_http_version'),
            "proxy_set_header Authorization",
        ),
        (proxying("header_up -Authorization"), "header_up -Authorization"),
        writes=True,
    ),
    "dpop-stripped": Mistake(
        "dpop-dropped",
        (
            swap("proxy_http_version", 'proxy_set_header DPoP ""; proxy_http_version'),
            "proxy_set_header DPoP",
        ),
        (proxying("header_up -DPoP"), "header_up -DPoP"),
        writes=True,
    ),
    "certificate-expires-tomorrow": Mistake(
        "certificate-expiring",
        (unchanged, "ssl_certificate"),
        (unchanged, "`tls`"),
        certificate={"days": (-89, 1)},
        warns=True,
    ),
    "assets-not-forwarded": Mistake(
        "sign-in-assets",
        (add("location ~ \\.(js|css)$ { root html; }"), "location ^~ /@atproto/"),
        (
            swap("reverse_proxy", "@pds path /xrpc/* /oauth/* /.well-known/*\nreverse_proxy @pds"),
            "/@atproto/*",
        ),
    ),
    "oauth-not-forwarded": Mistake(
        "oauth-not-forwarded",
        (swap("location / ", "location ~ ^/(xrpc|\\.well-known)/ "), "location ^~ /oauth/"),
        (swap("reverse_proxy", "@pds path /xrpc/* /.well-known/*\nreverse_proxy @pds"), "/oauth/*"),
    ),
    "well-known-not-forwarded": Mistake(
        "oauth-metadata-missing",
        (add("location ~ /\\. { deny all; }"), "location ^~ /.well-known/"),
        (swap("reverse_proxy", "@pds path /xrpc/* /oauth/*\nreverse_proxy @pds"), "/.well-known/*"),
    ),
    "cors-doubled": Mistake(
        "cors-doubled",
        (add(f"add_header {ALLOW_ORIGIN} * always;"), "add_header"),
        (add(f"header {ALLOW_ORIGIN} *"), "`header Access-Control"),
    ),
    "cors-doubled-on-xrpc": Mistake(
        "cors-doubled",
        (within("/xrpc/", f"add_header {ALLOW_ORIGIN} *;"), "add_header"),
        (add(f"header /xrpc/* {ALLOW_ORIGIN} *"), "`header Access-Control"),
    ),
    "preflights-answered-by-the-proxy": Mistake(
        "cors-allow-list",
        (within("/xrpc/", f"if ($request_method = OPTIONS) {{ {ALLOW_LIST} }}"), "$request_method"),
        (
            add(
                f"@preflight method OPTIONS\nheader @preflight {ALLOW_ORIGIN} *\n"
                'header @preflight Access-Control-Allow-Headers "Authorization, Content-Type, DPoP"'
                "\nrespond @preflight 204"
            ),
            "method OPTIONS",
        ),
        warns=True,
    ),
    "error-pages": Mistake(
        "error-pages",
        (
            add(
                "proxy_intercept_errors on; error_page 400 401 404 @sorry;\n"
                "location @sorry { default_type text/html; return 400 Sorry; }"
            ),
            "proxy_intercept_errors",
        ),
        (
            proxying(
                "@refused status 4xx\nhandle_response @refused {\n"
                "header Content-Type text/html\nrespond Sorry {http.reverse_proxy.status_code}\n}"
            ),
            "handle_response",
        ),
        warns=True,
    ),
    "host-not-passed-on": Mistake(
        "handle-host",
        (swap("proxy_set_header Host $host;"), "proxy_set_header Host $host"),
        # The reference would believe Caddy's X-Forwarded-Host.
        (
            proxying("header_up Host {upstream_hostport}\nheader_up -X-Forwarded-Host"),
            "header_up Host",
        ),
    ),
    "handles-go-to-another-site": Mistake(
        "handle-not-forwarded",
        (add(f"if ($host != {HOST}) {{ return 404; }}"), "server_name"),
        (add(f"@other not host {HOST}\nrespond @other Welcome"), "site's address"),
    ),
    "no-wildcard-certificate": Mistake(
        "handle-certificate",
        (unchanged, "ssl_certificate"),
        (unchanged, "`tls`"),
        certificate={"names": [HOST]},
    ),
    "no-wildcard-dns": Mistake(
        "handle-unresolved",
        (unchanged, f"address record for *.{HOST}"),
        (unchanged, f"address record for *.{HOST}"),
        wildcard_dns=False,
    ),
}

REFUSED = {
    "basic-auth": Mistake(
        "basic authentication",
        (add("auth_basic staff; auth_basic_user_file /dev/null;"), "auth_basic"),
        (add(f"basicauth {{\nstaff {UNUSED_HASH}\n}}"), "basic_auth"),
    ),
    "no-intermediate-certificate": Mistake(
        "intermediate certificate",
        (unchanged, "`ssl_certificate` at fullchain.pem"),
        (unchanged, "`tls` fullchain.pem"),
        certificate={"chain": False},
    ),
    "certificate-expired": Mistake(
        "certificate has expired",
        (unchanged, "ssl_certificate"),
        (unchanged, "`tls`"),
        certificate={"days": (-91, -1)},
    ),
    "certificate-for-another-name": Mistake(
        "covers this name",
        (unchanged, "ssl_certificate"),
        (unchanged, "`tls`"),
        certificate={"names": ["www.example.edu"]},
    ),
    "redirect-to-www": Mistake(
        f"redirects to https://www.{HOST}",
        (add("return 301 https://www.$host$request_uri;"), "return 301"),
        (add("redir https://www.{host}{uri}"), "redir"),
    ),
    "redirect-to-itself": Mistake(
        "the same address",
        (add("return 301 https://$host$request_uri;"), "return 301"),
        (add("redir https://{host}{uri}"), "redir"),
    ),
    "prefix-stripped": Mistake(
        "with the whole path",
        (add(f"location /xrpc/ {{ proxy_pass http://{PDS}/; }}"), "no slash after the port"),
        (add(f"handle_path /xrpc/* {{\nreverse_proxy {PDS}\n}}"), "handle_path"),
    ),
    "wrong-port": Mistake(
        "gets no answer from the PDS",
        (swap(PDS, "CLOSED_PORT"), "proxy_pass"),
        (swap(PDS, "CLOSED_PORT"), "reverse_proxy"),
    ),
    "bot-filter": Mistake(
        "turns callers away",
        (add("if ($http_user_agent !~ Mozilla) { return 403; }"), "$http_user_agent"),
        (add("@bot not header User-Agent Mozilla*\nrespond @bot 403"), "respond"),
    ),
}
