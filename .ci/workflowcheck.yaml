# These keep caches of type information, which the checker takes for
# non-determinism. What they return depends on their arguments alone.
decls:
  encoding/json.Marshal: false
  encoding/json.Unmarshal: false
  (*encoding/json.Decoder).Decode: false
  (*encoding/json.Encoder).Encode: false
  fmt.Fprintf: false # The workflows print only into a strings.Builder.
  # It ranges over a map only to sort the keys.
  github.com/planward/planward/plan.sortedKeys: false
