// Usage: node atcute.mjs FILE.car DID_KEY. Prints the number of records.
// The reader checks hashes. Decoding each record, key order and the signature are added here.
import assert from 'node:assert'
import { readFileSync } from 'node:fs'
import * as CAR from '@atcute/car'
import * as CBOR from '@atcute/cbor'
import * as CID from '@atcute/cid'
import { verifySigWithDidKey } from '@atcute/crypto'
import { fromUint8Array } from '@atcute/repo'

const [file, key] = process.argv.slice(2)
const bytes = readFileSync(file)

const car = CAR.fromUint8Array(bytes)
const [first] = car
assert.equal(CID.toString(first.cid), car.header.data.roots[0].$link)
const { sig, ...unsigned } = CBOR.decode(first.bytes)
assert(await verifySigWithDidKey(key, CBOR.fromBytes(sig), CBOR.encode(unsigned)))

let records = 0
let previous = ''
for (const entry of fromUint8Array(bytes)) {
  const path = `${entry.collection}/${entry.rkey}`
  assert(path > previous && entry.record.$type === entry.collection)
  previous = path
  records++
}
console.log(JSON.stringify({ records }))
