// Runs an in-memory PLC directory and one or more PDSes. Reads its configuration as one line
// of JSON, answers with a line giving the ports, and ends when standard input closes, which
// also happens when the parent is killed.
import { once } from 'node:events'
import { rmSync } from 'node:fs'
import { createRequire } from 'node:module'
import net from 'node:net'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { pathToFileURL } from 'node:url'
import { confine } from './confine.mjs'

const input = createInterface({ input: process.stdin })
const config = JSON.parse((await once(input, 'line'))[0])
input.on('close', () => {
  rmSync(config.folder, { recursive: true, force: true, maxRetries: 3 })
  process.exit()
})
const answer = (message) => process.stdout.write(`${JSON.stringify(message)}\n`)
// Standard output is for the answer alone.
console.log = console.info = console.error

confine(config)

const require = createRequire(join(config.packages, 'package.json'))
const load = (name) => import(pathToFileURL(require.resolve(name)))

// A PDS must know its port before it is made, and left alone it binds every interface.
async function bind(port) {
  const socket = net.createServer().listen(port, '127.0.0.1')
  await once(socket, 'listening')
  return socket
}

async function startOn(socket, service) {
  const listen = service.app.listen.bind(service.app)
  service.app.listen = () => listen(socket)
  await service.start()
  return socket.address().port
}

// This release of the directory writes keys in a legacy form, which not every PDS can read.
// The public directory writes Multikeys.
async function publishMultikeys({ app: { response } }) {
  const { formatMultikey, multibaseToBytes } = await load('@atproto/crypto')
  const { send } = response
  response.send = function (body) {
    if (!this.get('Content-Type')?.startsWith('application/did+ld+json')) return send.call(this, body)
    const document = JSON.parse(body)
    document['@context'].splice(1, 0, 'https://w3id.org/security/multikey/v1')
    for (const method of document.verificationMethod) {
      const algorithm = method.type.includes('k1') ? 'ES256K' : 'ES256'
      const bytes = multibaseToBytes(method.publicKeyMultibase)
      method.id = document.id + method.id
      method.type = 'Multikey'
      method.publicKeyMultibase = formatMultikey(algorithm, bytes)
    }
    return send.call(this, JSON.stringify(document))
  }
}

try {
  const { Database, PlcServer } = require('@did-plc/server')
  const { PDS, envToCfg, envToSecrets, readEnv } = await load('@atproto/pds')
  const directory = PlcServer.create({ db: Database.mock() })
  await publishMultikeys(directory)
  const plc = await startOn(await bind(config.plcPort), directory)
  const servers = []
  for (const { port, publicPort, settings } of config.servers) {
    const socket = await bind(port)
    const advertised = publicPort ?? socket.address().port
    const variables = {
      PDS_PORT: advertised,
      PDS_SERVICE_DID: `did:web:localhost%3A${advertised}`,
      PDS_DID_PLC_URL: `http://localhost:${plc}`,
      ...settings,
    }
    Object.assign(process.env, variables)
    const env = readEnv()
    for (const name in variables) delete process.env[name]
    servers.push(await startOn(socket, await PDS.create(envToCfg(env), envToSecrets(env))))
  }
  answer({ plc, servers })
} catch (error) {
  answer({ error: error.message })
}
