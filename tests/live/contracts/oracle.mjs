// Asks @atproto/lexicon whether each request is valid. Prints one error message, or null, for each.
import { readFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { pathToFileURL } from 'node:url'

const installed = createRequire(`${process.argv[2]}/`).resolve('@atproto/lexicon')
const { Lexicons, jsonToLex } = await import(pathToFileURL(installed))
const { documents, requests } = JSON.parse(readFileSync(0, 'utf8'))
// The specification lets a ref point to a record. This validator follows refs to objects only.
for (const { defs } of documents) if (defs.main?.type === 'record') defs.main = defs.main.record
const lexicons = new Lexicons(documents)

function decode(schema, texts) {
  if (schema?.type === 'array') return texts.map((text) => decode(schema.items, [text]))
  if (schema?.type !== 'integer' && schema?.type !== 'boolean') return texts[0]
  try {
    return JSON.parse(texts[0])
  } catch {
    return texts[0]
  }
}

function judge({ nsid, query, body }) {
  const { parameters, input } = lexicons.getDef(nsid)
  const search = new URLSearchParams(query)
  const params = [...search.keys()].map((name) => [
    name,
    decode(parameters?.properties[name], search.getAll(name)),
  ])
  try {
    lexicons.assertValidXrpcParams(nsid, Object.fromEntries(params))
    if (input?.schema) lexicons.assertValidXrpcInput(nsid, jsonToLex(JSON.parse(body)))
    return null
  } catch (error) {
    return error.message
  }
}

console.log(JSON.stringify(requests.map(judge)))
