// Shortens the reference's lifetimes from minutes to seconds, so that tests can outlive them.
import { editOnLoad } from '../../rig/edit.mjs'

const MILLISECONDS = {
  PAR_EXPIRES_IN: 5000,
  AUTHORIZATION_INACTIVITY_TIMEOUT: 5000,
  TOKEN_MAX_AGE: 3000,
  DPOP_NONCE_MAX_AGE: 6000,
}

editOnLoad({
  '/@atproto/oauth-provider/dist/oauth-constants.js': Object.entries(MILLISECONDS).map(
    ([name, value]) => [new RegExp(`const ${name} = .*`, 'g'), `const ${name} = ${value};`],
  ),
})
