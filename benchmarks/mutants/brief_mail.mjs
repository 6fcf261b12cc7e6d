// Makes a mailed token last eight seconds.
import { editOnLoad } from '../../tests/rig/edit.mjs'

editOnLoad({ '/@atproto/pds/dist/account-manager/helpers/email-token.js': [['15 * MINUTE', '8000']] })
