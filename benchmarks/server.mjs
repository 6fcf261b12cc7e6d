// Loaded into the local stack's Node process. It delays the checker's requests on demand,
// and reports the CPU time that the process has used and what is left of its rate limits.
import { subscribe } from 'node:diagnostics_channel'
import { Server } from 'node:http'

let delay = 0
const left = {}
const emit = Server.prototype.emit

subscribe('http.server.response.finish', ({ response }) => {
  const policy = response.getHeader('RateLimit-Policy')
  if (policy) left[policy] = Math.min(left[policy] ?? Infinity, response.getHeader('RateLimit-Remaining'))
})

Server.prototype.emit = function (event, ...rest) {
  const [request, response] = rest
  const go = () => emit.call(this, event, ...rest)
  if (event === 'request') {
    if (request.url.startsWith('/benchmark?')) {
      delay = Number(request.url.split('=')[1])
      const { user, system } = process.cpuUsage()
      return response.end(JSON.stringify({ cpu: (user + system) / 1e6, left }))
    }
  } else if (event !== 'upgrade') return go()
  // What the servers ask of each other is not delayed.
  return delay && request.headers['user-agent'] === 'atcontract' ? !!setTimeout(go, delay) : go()
}
