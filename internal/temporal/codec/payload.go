// Package codec encrypts what a Temporal client sends and decrypts what it
// receives, and serves the same to Temporal Web and the Temporal CLI. It works on
// the connection, so that a history that planward reads itself arrives plain too.
package codec

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/planward/planward/internal/store/seal"
	commonpb "go.temporal.io/api/common/v1"
	failurepb "go.temporal.io/api/failure/v1"
	"go.temporal.io/api/proxy"
	"go.temporal.io/sdk/converter"
	"google.golang.org/protobuf/proto"
)

// A sealed payload's metadata, and the label that it is sealed with.
const (
	encoding    = "binary/planward-sealed-v1"
	metadataKey = "encryption-key-id"
	label       = "payload"
)

func sealPayload(keys *seal.Keys, p *commonpb.Payload) (*commonpb.Payload, error) {
	plain, err := proto.Marshal(p)
	if err != nil {
		return nil, fmt.Errorf("encrypt a payload: %w", err)
	}
	return &commonpb.Payload{
		Metadata: map[string][]byte{converter.MetadataEncoding: []byte(encoding), metadataKey: []byte(keys.Sealing())},
		Data:     keys.Seal(nil, label, plain),
	}, nil
}

// openPayload returns one that was never sealed as it is.
func openPayload(ctx context.Context, keys *seal.Keys, p *commonpb.Payload) (*commonpb.Payload, error) {
	if string(p.GetMetadata()[converter.MetadataEncoding]) != encoding {
		return p, nil
	}
	id := string(p.GetMetadata()[metadataKey])
	plain, err := keys.Open(id, label, p.GetData())
	if seen, watched := ctx.Value(watcher{}).(func(string, error)); watched {
		if seen(id, err); err != nil {
			return p, nil
		}
	}
	if err != nil {
		return nil, err
	}
	opened := new(commonpb.Payload)
	return opened, proto.Unmarshal(plain, opened)
}

// SealedWith returns the id of the key of a payload that is still sealed, or "".
func SealedWith(p *commonpb.Payload) string { return string(p.GetMetadata()[metadataKey]) }

type watcher struct{}

// Watch returns a context whose calls tell seen of each sealed payload: its key's
// id, and why it did not open. Such a payload then stays sealed, and fails no call.
func Watch(ctx context.Context, seen func(keyID string, err error)) context.Context {
	return context.WithValue(ctx, watcher{}, seen)
}

func convertAll(payloads []*commonpb.Payload, convert func(*commonpb.Payload) (*commonpb.Payload, error)) ([]*commonpb.Payload, error) {
	out := make([]*commonpb.Payload, len(payloads))
	for i, p := range payloads {
		var err error
		if out[i], err = convert(p); err != nil {
			return nil, err
		}
	}
	return out, nil
}

// sealMessage encrypts a message in place. It leaves search attributes, which the
// server reads, and headers, which hold trace ids for workers in any language.
func sealMessage(ctx context.Context, keys *seal.Keys, message proto.Message) error {
	err := proxy.VisitFailures(ctx, message, proxy.VisitFailuresOptions{Visitor: func(_ *proxy.VisitFailuresContext, f *failurepb.Failure) error {
		if f.GetEncodedAttributes() != nil {
			return nil
		}
		return converter.EncodeCommonFailureAttributes(converter.GetDefaultDataConverter(), f)
	}})
	return errors.Join(err, proxy.VisitPayloads(ctx, message, proxy.VisitPayloadsOptions{
		SkipSearchAttributes: true,
		Visitor: func(at *proxy.VisitPayloadsContext, payloads []*commonpb.Payload) ([]*commonpb.Payload, error) {
			if _, header := at.Parent.(*commonpb.Header); header {
				return payloads, nil
			}
			return convertAll(payloads, func(p *commonpb.Payload) (*commonpb.Payload, error) { return sealPayload(keys, p) })
		},
	}))
}

// Open decrypts, in place, the payloads and failures of a message of Temporal's API.
func Open(ctx context.Context, keys *seal.Keys, message proto.Message) error {
	err := proxy.VisitPayloads(ctx, message, proxy.VisitPayloadsOptions{
		SkipSearchAttributes: true,
		Visitor: func(_ *proxy.VisitPayloadsContext, payloads []*commonpb.Payload) ([]*commonpb.Payload, error) {
			return convertAll(payloads, func(p *commonpb.Payload) (*commonpb.Payload, error) { return openPayload(ctx, keys, p) })
		},
	})
	if err != nil || keys == nil {
		return err
	}
	return proxy.VisitFailures(ctx, message, proxy.VisitFailuresOptions{Visitor: func(_ *proxy.VisitFailuresContext, f *failurepb.Failure) error {
		var text struct {
			Message    string `json:"message"`
			StackTrace string `json:"stack_trace"`
		}
		if json.Unmarshal(f.GetEncodedAttributes().GetData(), &text) == nil {
			f.Message, f.StackTrace, f.EncodedAttributes = text.Message, text.StackTrace, nil
		}
		return nil
	}})
}
