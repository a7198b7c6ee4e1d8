package schemas

import _ "embed" // for the schema

//go:embed config.schema.json
var config string

// Config returns the JSON Schema of planward.yaml.
func Config() []byte { return []byte(config) }
