// Dates the first events two days back, as on a server whose firehose has begun to drop its history.
import { editOnLoad } from '../../tests/rig/edit.mjs'

editOnLoad({
  '/@atproto/pds/dist/sequencer/events.js': [
    [/^/g, 'let sequenced = 0;'],
    ['sequencedAt: new Date()', 'sequencedAt: new Date(Date.now() - (sequenced++ < 6) * 172_800_000)'],
  ],
})
