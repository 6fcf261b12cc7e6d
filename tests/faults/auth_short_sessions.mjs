// Makes the reference's access tokens run out after two seconds, all but the seeded account's.
import { registerHooks } from 'node:module'

const USUAL = "expiresIn = '120mins'"

registerHooks({
  load(url, context, nextLoad) {
    const loaded = nextLoad(url, context)
    if (!url.endsWith('/@atproto/pds/dist/account-manager/helpers/auth.js')) return loaded
    const source = String(loaded.source)
    if (!source.includes(USUAL)) throw new Error(`${url} no longer holds ${USUAL}`)
    const shortened = source.replace(USUAL, "expiresIn = issued++ ? '2s' : '120mins'")
    return { ...loaded, source: `let issued = 0;${shortened}` }
  },
})
