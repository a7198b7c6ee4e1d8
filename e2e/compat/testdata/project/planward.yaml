models:
  default: {base_url: "${WORLD}/v1", name: scripted}
tools:
  look: {effect: read, http: {url: "${WORLD}/tools/look"}}
  dump: {effect: read, http: {url: "${WORLD}/tools/dump"}}
  refund: {http: {url: "${WORLD}/tools/refund"}}
  charge:
    http: {url: "${WORLD}/tools/charge"}
    undo: {tool: refund, args: {who: "${args.who}"}}
lessons: true
notify: [{url: "${WORLD}/tools/notify"}]
