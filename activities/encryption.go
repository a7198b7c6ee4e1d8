package activities

import (
	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/temporal/codec"
	"go.temporal.io/sdk/client"
)

// WithEncryption returns client options that encrypt with the keys of o's config
// or, if it states none, of PLANWARD_ENCRYPTION_KEYS. Dial with them every client
// that starts, steers or executes runs; Open itself encrypts only blobs. With no
// keys the client encrypts nothing, and refuses what others have encrypted.
func WithEncryption(options client.Options, o Options) (client.Options, error) {
	c, err := config.LoadOnly(o.ConfigFile, "encryption")
	if o.ConfigText != nil {
		c, err = config.Parse(o.ConfigText, ".")
	}
	if err != nil {
		return options, err
	}
	codec.Install(&options, c.Keys())
	return options, nil
}
