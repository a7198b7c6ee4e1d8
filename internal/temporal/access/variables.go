package access

import (
	"maps"
	"path/filepath"
	"strings"
)

// Variables are settings of Temporal's clients, by their names in the environment.
type Variables map[string]string

const AddressVariable = "TEMPORAL_ADDRESS"

const (
	nameVariable      = "TEMPORAL_TLS_SERVER_NAME"
	namespaceVariable = "TEMPORAL_NAMESPACE"
)

// Variables returns what the Temporal CLI and SDKs need in order to reach the
// server at an address. codecURL is "" if payloads are not encrypted.
func (c *Credential) Variables(address, codecURL string) Variables {
	v := Variables{
		AddressVariable:                    address,
		namespaceVariable:                  "default",
		"TEMPORAL_TLS":                     "true",
		nameVariable:                       ServerName,
		"TEMPORAL_TLS_SERVER_CA_CERT_PATH": filepath.Join(c.dir, authorityFile),
		"TEMPORAL_TLS_CLIENT_CERT_PATH":    filepath.Join(c.dir, certificateFile),
		"TEMPORAL_TLS_CLIENT_KEY_PATH":     filepath.Join(c.dir, keyFile),
	}
	if codecURL != "" {
		v["TEMPORAL_CODEC_ENDPOINT"], v["TEMPORAL_CODEC_AUTH"] = codecURL, "Bearer "+c.CodecToken()
	}
	return v
}

// ParseVariables picks Temporal's variables out of an environment.
func ParseVariables(environ []string) Variables {
	v := Variables{}
	for _, entry := range environ {
		if name, value, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "TEMPORAL_") {
			v[name] = value
		}
	}
	return v
}

// Embedded reports whether the variables hold some data folder's credential.
func (v Variables) Embedded() bool { return v[nameVariable] == ServerName }

// WithoutCredential returns the variables less those that a credential brings.
func (v Variables) WithoutCredential() Variables {
	brought, rest := new(Credential).Variables("", "any"), maps.Clone(v)
	maps.DeleteFunc(rest, func(name, value string) bool {
		_, ours := brought[name]
		return ours && (name != namespaceVariable || value == brought[name])
	})
	return rest
}

// Environ returns the variables as NAME=VALUE. With LookupEnv, it lets Temporal's envconfig read them.
func (v Variables) Environ() []string {
	var environ []string
	for name, value := range v {
		environ = append(environ, name+"="+value)
	}
	return environ
}

func (v Variables) LookupEnv(name string) (string, bool) {
	value, set := v[name]
	return value, set
}
