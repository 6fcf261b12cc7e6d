// Loaded into the local stack's Node process. It stamps each answer with the time, delays the
// checker's requests on demand, and reports the CPU time that the process has used.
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
    const writeHead = response.writeHead
    response.writeHead = (...head) => {
      response.setHeader('Answered-At', (performance.timeOrigin + performance.now()) / 1e3)
      return writeHead.apply(response, head)
    }
  } else if (event !== 'upgrade') return go()
  // What the servers ask of each other is not delayed.
  return delay && request.headers['user-agent'] === 'atcontract' ? !!setTimeout(go, delay) : go()
}
