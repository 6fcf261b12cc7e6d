"""Everything here aims at loopback. 127.0.0.2 plays the outside world: only 127.0.0.1 is let by."""

import json
import socket
import subprocess

import pytest

from atcontract.local import provision
from atcontract.local.stack import NODE_FILES, reserved_port

OUTSIDE = "127.0.0.2"
# The system reads this name as 127.0.0.2, without asking DNS.
OUTSIDE_BY_NAME = "0x7f000002"

ATTEMPTS = """
import { subscribe } from 'node:diagnostics_channel'
import dns from 'node:dns'
import { lookup, Resolver, getServers } from 'node:dns/promises'
import { once } from 'node:events'
import http from 'node:http'
import net from 'node:net'
import tls from 'node:tls'
const [module, outside, name, port] = process.argv.slice(1)
if (module !== 'unconfined') {
  const { confine } = await import(module)
  confine({ dnsServer: '127.0.0.1:5', siteHost: 'site.localhost', sitePort: 5 })
}
const redirect = (_, options, done) =>
  options.all ? done(null, [{ address: outside, family: 4 }]) : done(null, outside, 4)
const attempts = {
  socket: () => once(net.connect(port, outside), 'connect'),
  bare: () => once(new net.Socket().connect(port, outside), 'connect'),
  named: () => once(net.connect(port, name), 'connect'),
  ownLookup: () => once(net.connect({ port, host: 'a.localhost', lookup: redirect }), 'connect'),
  tls: () => once(tls.connect({ port, host: outside }), 'connect'),
  http: () => once(http.get({ host: outside, port }), 'finish'),
  fetch: () => new Promise((reached, refused) => {
    subscribe('undici:client:connected', reached)
    fetch(`http://${outside}:${port}`).catch((error) => refused(error.cause))
  }),
  lookup: () => lookup(name),
}
process.on('uncaughtException', () => {})
const outcomes = {}
for (const [way, attempt] of Object.entries(attempts))
  outcomes[way] = await attempt().then(() => 'reached', (error) => error.code)
const own = new Resolver()
own.setServers([outside])
const servers = [dns.getServers(), getServers(), new dns.Resolver().getServers(), own.getServers()]
console.log(JSON.stringify({ outcomes, servers: [...new Set(servers.flat())] }))
process.exit()
"""


@pytest.fixture
def outside():
    """A listener on a port at which 127.0.0.1 refuses connections."""
    with reserved_port() as port:
        try:
            listener = socket.create_server((OUTSIDE, port))
        except OSError:
            pytest.skip("this system has only one loopback address")
        with listener:
            listener.setblocking(False)
            yield listener


def attempt(module, outside):
    arguments = [module, OUTSIDE, OUTSIDE_BY_NAME, str(outside.getsockname()[1])]
    command = [provision.node(), "--input-type=module", "-e", ATTEMPTS, *arguments]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def test_every_way_out_works_without_the_confinement(outside):
    assert set(attempt("unconfined", outside)["outcomes"].values()) == {"reached"}


def test_every_way_out_is_closed(outside):
    result = attempt((NODE_FILES / "confine.mjs").as_uri(), outside)
    assert result["outcomes"].pop("ownLookup") == "ECONNREFUSED"  # sent to 127.0.0.1 instead
    assert set(result["outcomes"].values()) == {"ENOTFOUND"}
    assert result["servers"] == ["127.0.0.1:5"]
    with pytest.raises(BlockingIOError):
        outside.accept()
