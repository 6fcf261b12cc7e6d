// Shortens the reference's lifetimes from minutes to seconds, so that tests can outlive them.
import { registerHooks } from 'node:module'

const MILLISECONDS = { PAR_EXPIRES_IN: 5000, TOKEN_MAX_AGE: 3000, DPOP_NONCE_MAX_AGE: 6000 }

registerHooks({
  load(url, context, nextLoad) {
    const loaded = nextLoad(url, context)
    if (!url.endsWith('/@atproto/oauth-provider/dist/oauth-constants.js')) return loaded
    let source = String(loaded.source)
    for (const [name, value] of Object.entries(MILLISECONDS)) {
      source = source.replace(new RegExp(`const ${name} = .*`), `const ${name} = ${value};`)
    }
    return { ...loaded, source }
  },
})
