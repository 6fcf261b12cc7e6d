// Keeps this Node process on loopback, whatever handle, DID or URL it is asked to follow.
// Every TCP client in Node goes through Socket.connect, and every name through node:dns.
import dns from 'node:dns'
import { syncBuiltinESMExports } from 'node:module'
import net from 'node:net'
import tls from 'node:tls'

const LOOPBACK = '127.0.0.1'

const within = (host, domain) => `.${host}`.toLowerCase().endsWith(`.${domain}`)
const isLocal = (host) => host === LOOPBACK || host === '::1' || within(host, 'localhost')
const refusal = (host) =>
  Object.assign(new Error(`${host} is outside the local stack`), { code: 'ENOTFOUND' })

function lookup(host, options, callback = options) {
  if (!isLocal(host)) process.nextTick(callback, refusal(host))
  else if (options?.all) process.nextTick(callback, null, [{ address: LOOPBACK, family: 4 }])
  else process.nextTick(callback, null, LOOPBACK, 4)
}

function confineNames(server) {
  dns.setServers([server])
  for (const api of [dns, dns.promises]) {
    api.setServers = () => {}
    api.Resolver = class extends api.Resolver {
      constructor(options) {
        super(options)
        super.setServers([server])
      }
      setServers() {}
    }
  }
  dns.lookup = lookup
  dns.promises.lookup = (host, options) =>
    new Promise((resolve, reject) =>
      lookup(host, options, (error, address, family) =>
        error ? reject(error) : resolve(family ? { address, family } : address),
      ),
    )
}

function confineSockets() {
  const connect = net.Socket.prototype.connect
  net.Socket.prototype.connect = function (...args) {
    // net.connect hands over its arguments as one [options, callback] array.
    const [first, ...rest] = Array.isArray(args[0]) ? args[0] : args
    const options =
      typeof first === 'object'
        ? first
        : { port: first, host: rest.find((arg) => typeof arg === 'string') }
    const host = options.path ?? (options.host || 'localhost')
    if (!isLocal(host)) {
      this.connecting = true
      setImmediate(() => this.destroy(refusal(host)))
      return this
    }
    const callback = rest.find((arg) => typeof arg === 'function')
    return connect.call(this, { ...options, lookup }, callback)
  }
}

// The site speaks plain HTTP, so this stands in for the TLS terminator in front of it.
function routeToSite(siteHost, sitePort) {
  const connect = tls.connect
  tls.connect = (options, ...rest) => {
    if (!within(options.host, siteHost)) return connect(options, ...rest)
    const socket = net.connect(sitePort, LOOPBACK, () => socket.emit('secureConnect'))
    return socket
  }
}

export function confine({ dnsServer, siteHost, sitePort }) {
  confineNames(dnsServer)
  confineSockets()
  routeToSite(siteHost, sitePort)
  syncBuiltinESMExports()
}
