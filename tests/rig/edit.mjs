// Changes the reference's source as Node loads it, and fails if the text to change has gone.
import { registerHooks } from 'node:module'

// `edits` maps a path, from `/@atproto/` on, to pairs of a string or pattern and its replacement.
export function editOnLoad(edits) {
  registerHooks({
    load(url, context, nextLoad) {
      const loaded = nextLoad(url, context)
      const pairs = edits[url.slice(url.lastIndexOf('/@atproto/'))]
      if (!pairs) return loaded
      let source = String(loaded.source)
      for (const [before, after] of pairs) {
        const edited = source.replaceAll(before, after)
        if (edited === source) throw new Error(`${url} no longer holds ${before}`)
        source = edited
      }
      return { ...loaded, source }
    },
  })
}
