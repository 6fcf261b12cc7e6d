// Takes the deliberate waits out of the reference, since tests log in and watch the firehose
// thousands of times. What it answers stays the same.
import { editOnLoad } from './edit.mjs'

editOnLoad({
  '/@atproto/pds/dist/account-manager/account-manager.js': [
    ['wait(350 - (Date.now() - start))', 'wait(0)'],
  ],
  '/@atproto/pds/dist/account-manager/helpers/scrypt.js': [['salt, 64,', 'salt, 64, { N: 2 },']],
  '/@atproto/oauth-provider/dist/lib/util/time.js': [['await sleep(remaining)', '']],
  // A write ends the pause between two polls for new events.
  '/@atproto/pds/dist/sequencer/sequencer.js': [
    [
      'await wait(waitTime);',
      'if (!this.written) await Promise.race([wait(waitTime), new Promise((r) => this.wake = r)]);' +
        'this.written = false;',
    ],
    ['this.crawlers.notifyOfUpdate();', '$& this.written = true; this.wake?.();'],
  ],
})
