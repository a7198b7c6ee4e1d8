tools:
  dump: {effect: read, http: {url: "${WORLD}/tools/dump"}}
  charge: {http: {url: "${WORLD}/tools/charge"}}
# This key guards only test data.
encryption: {keys: [Y29tcGF0aWJpbGl0eS10ZXN0cy1vbmx5LWtleS0wMDE=]}
