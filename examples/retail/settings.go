package main

import (
	_ "embed"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"slices"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/text/yamldoc"
)

//go:embed planward.yaml
var shopConfig []byte

// userKeys are taken from the user's config. Its tools, notifications and stores stay out of the runs.
var userKeys = []string{"models", "routing", "review", "limits"}

// settings are what every run of an evaluation is given.
type settings struct {
	// config is the shop's, with the user's keys. Its ${VARIABLES} are left for planward to read.
	config []byte
	// models are the providers' names of those that a run may call, and unpriced those with no price.
	models, unpriced []string
}

// loadSettings finds the user's config as planward does.
func loadSettings(path string) (s settings, err error) {
	user, err := config.Load(path)
	if err != nil {
		return s, err
	}
	if reason := user.NoModelReason(); reason != "" {
		return s, errors.New(reason)
	}
	for _, name := range slices.Sorted(maps.Keys(user.Models)) {
		model := user.Models[name]
		if s.models = append(s.models, model.Name); model.Price == nil {
			s.unpriced = append(s.unpriced, model.Name)
		}
	}
	var text []byte
	if user.Path != "" {
		if text, err = os.ReadFile(user.Path); err != nil {
			return s, err
		}
	}
	s.config, err = withUserKeys(text)
	return s, err
}

func withUserKeys(userConfig []byte) ([]byte, error) {
	shop, err := yamldoc.Parse(shopConfig)
	if err != nil {
		return nil, err
	}
	user, err := yamldoc.Parse(userConfig)
	if err != nil {
		return nil, err
	}
	merged := map[string]json.RawMessage{}
	for i, key := range shop.Keys {
		merged[key] = shop.Items[i].JSON()
	}
	for _, key := range userKeys {
		if value := user.Get(key); value != nil {
			merged[key] = value.JSON()
		}
	}
	return json.MarshalIndent(merged, "", "  ")
}
