// Loaded into the local stack's Node process. It delays the checker's requests on demand,
// and reports the CPU time that the process has used.
import { Server } from 'node:http'

let delay = 0
const emit = Server.prototype.emit

Server.prototype.emit = function (event, ...rest) {
  const [request, response] = rest
  const go = () => emit.call(this, event, ...rest)
  if (event === 'request') {
    if (request.url.startsWith('/benchmark?')) {
      delay = Number(request.url.split('=')[1])
      const { user, system } = process.cpuUsage()
      return response.end(String((user + system) / 1e6))
    }
  } else if (event !== 'upgrade') return go()
  // What the servers ask of each other is not delayed.
  return delay && request.headers['user-agent'] === 'atcontract' ? !!setTimeout(go, delay) : go()
}
