package workflows

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/internal/text/rawjson"
)

const maxDepth = 64

// encode marshals a value of this package's own, which cannot fail.
func encode(v any) json.RawMessage {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}

// decodeStrict reads a JSON object, and refuses any key but those listed in keys.
func decodeStrict(data json.RawMessage, into any, keys string) error {
	if !bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) {
		return fmt.Errorf("%s is not a JSON object", clip.To(string(data), 60))
	}
	if rawjson.Depth(data) > maxDepth {
		return fmt.Errorf("it nests more than %d deep", maxDepth)
	}
	if !json.Valid(data) {
		return errors.New("it is not valid JSON")
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s must be %s, not this %s", mismatch.Field, typeName(mismatch.Type), mismatch.Value)
	}
	if err == nil {
		return nil
	}
	if key, ok := strings.CutPrefix(err.Error(), "json: unknown field "); ok {
		return fmt.Errorf("unknown key %s (the keys at the top are %s)", clip.To(key, 60), keys)
	}
	return err
}

func typeName(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Int:
		return "a whole number"
	case reflect.Float64:
		return "a number"
	case reflect.Bool:
		return "true or false"
	case reflect.String:
		return "a string"
	case reflect.Slice:
		return "a list"
	}
	return "an object"
}
