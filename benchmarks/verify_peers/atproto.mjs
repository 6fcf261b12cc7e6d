// Usage: node atproto.mjs FILE.car DID_KEY. Prints the number of records.
import { readFileSync } from 'node:fs'
import { verifyRepoCar } from '@atproto/repo'

const [file, key] = process.argv.slice(2)
const { creates } = await verifyRepoCar(readFileSync(file), undefined, key)
console.log(JSON.stringify({ records: creates.length }))
