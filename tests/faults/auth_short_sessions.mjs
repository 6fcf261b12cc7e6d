// Makes the reference's access tokens run out after two seconds, all but the seeded account's.
import { editOnLoad } from '../rig/edit.mjs'

editOnLoad({
  '/@atproto/pds/dist/account-manager/helpers/auth.js': [
    [/^/g, 'let issued = 0;'],
    ["expiresIn = '120mins'", "expiresIn = issued++ ? '2s' : '120mins'"],
  ],
})
