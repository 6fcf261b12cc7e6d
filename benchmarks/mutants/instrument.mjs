// Puts a switch, as Node loads the reference PDS, at every place where a server author could slip:
//   guard   `if (test) throw …`                              the mutant never throws
//   step    `await call(…)` or `assertX(…)`, result unused   the mutant leaves it out
//   filter  `.where(…)` in a query                           the mutant leaves it out
// A guard is reached only when its test is true. Nothing on disk is changed.
import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { createRequire, registerHooks } from 'node:module'
import { join } from 'node:path'
import { json } from 'node:stream/consumers'

const SCOPE = {
  pds: /^(api\/com\/atproto|account-manager|actor-store|repo|sequencer|handle|auth-|pipethrough|well-known|basic-routes)/,
  'oauth-provider': /^(client|dpop|request|token|replay|signer|account|oauth-provider|oauth-verifier|router\/create-oauth)/,
  'xrpc-server': /^(auth|server|util|stream)/,
}
const OUT_OF_SCOPE = /migrations|schema\//

const places = {}
let switchedOn = new Set()
let reached = new Set()

globalThis.__on = (id) => (reached.add(id), switchedOn.has(id))
globalThis.__filter = (id, query) => ({
  where: (...terms) => (__on(id) ? query : query.where(...terms)),
})

function* nodes(node) {
  yield node
  for (const child of Object.values(node).flat()) if (child?.type) yield* nodes(child)
}

const lastOf = (body) => (body.type === 'BlockStatement' ? body.body.at(-1) : body)
const calleeName = (call) => call.callee?.property?.name ?? call.callee?.name ?? ''

// `shown` is the source that describes the place, and `wrap` gives the text around `wrapped`.
function placeAt(node) {
  if (node.type === 'IfStatement' && lastOf(node.consequent)?.type === 'ThrowStatement')
    return { kind: 'guard', shown: node, wrapped: node.test, wrap: (id) => ['(', `) && !__on(${id})`] }
  if (node.type === 'ExpressionStatement') {
    const wrapped = node.expression
    const awaited = wrapped.type === 'AwaitExpression' && wrapped.argument.type === 'CallExpression'
    if (awaited || /^(assert|ensure|validate|check)/.test(calleeName(wrapped)))
      return { kind: 'step', shown: node, wrapped, wrap: (id) => [`__on(${id}) || (`, ')'] }
  }
  if (node.type === 'CallExpression' && calleeName(node) === 'where' && node.callee.object) {
    const shown = { ...node.callee.property, end: node.end }
    return { kind: 'filter', shown, wrapped: node.callee.object, wrap: (id) => [`__filter(${id}, `, ')'] }
  }
}

function withSwitches(file, source, parse) {
  const inserts = []
  for (const node of nodes(parse(source, { ecmaVersion: 'latest', sourceType: 'module', locations: true }))) {
    const { kind, shown, wrapped, wrap } = placeAt(node) ?? {}
    if (!kind) continue
    const id = `${file}:${shown.loc.start.line}:${shown.loc.start.column}`
    places[id] = { kind, code: source.slice(shown.start, shown.end).replace(/\s+/g, ' ').slice(0, 260) }
    const [before, after] = wrap(JSON.stringify(id))
    // The second number nests the wrappers that begin or end at the same offset.
    inserts.push([wrapped.start, inserts.length, before], [wrapped.end, -inserts.length, after])
  }
  for (const [at, , piece] of inserts.sort((a, b) => b[0] - a[0] || b[1] - a[1]))
    source = source.slice(0, at) + piece + source.slice(at)
  return source
}

// Writes to `portFile` the loopback port that controls the switches, and the process id. GET lists
// the places. POST takes the ids to switch on, and answers with those reached since the last POST.
export async function instrument(packages, portFile) {
  const { parse } = createRequire(join(packages, 'package.json'))('acorn')
  registerHooks({
    load(url, context, nextLoad) {
      const loaded = nextLoad(url, context)
      const [, name, file] = /\/@atproto\/([\w-]+)\/dist\/([^@]+\.js)$/.exec(url) ?? []
      if (!SCOPE[name]?.test(file) || OUT_OF_SCOPE.test(file)) return loaded
      return { ...loaded, source: withSwitches(`${name}/${file}`, String(loaded.source), parse) }
    },
  })
  const control = createServer(async (request, response) => {
    if (request.method === 'GET') return response.end(JSON.stringify(places))
    switchedOn = new Set(await json(request))
    response.end(JSON.stringify([...reached]))
    reached = new Set()
  })
  await once(control.listen(0, '127.0.0.1').unref(), 'listening')
  writeFileSync(portFile, `${control.address().port} ${process.pid}`)
}
