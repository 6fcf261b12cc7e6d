// Writes the cause of each 500 to the log, as the answer does not name it.
import { editOnLoad } from './edit.mjs'

editOnLoad({
  '/@atproto/xrpc-server/dist/server.js': [
    [
      'const xrpcError = errorParser(err);',
      '$& if (xrpcError.statusCode === 500) console.error(`500 from ${nsid}: ${err}`);',
    ],
  ],
})
