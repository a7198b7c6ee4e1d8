package codec

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/planward/planward/internal/store/seal"
	"github.com/planward/planward/internal/temporal/access"
	commonpb "go.temporal.io/api/common/v1"
	"google.golang.org/protobuf/encoding/protojson"
)

// maxRequestBytes is several times the JSON of the largest message that Temporal carries.
const maxRequestBytes = 32 << 20

// Endpoint serves Temporal's remote codec protocol to whoever reaches it. Put it behind a Guard.
func Endpoint(keys *seal.Keys) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		convert := map[string]func(*commonpb.Payload) (*commonpb.Payload, error){
			"encode": func(p *commonpb.Payload) (*commonpb.Payload, error) { return sealPayload(keys, p) },
			"decode": func(p *commonpb.Payload) (*commonpb.Payload, error) { return openPayload(r.Context(), keys, p) },
		}[path.Base(r.URL.Path)]
		if convert == nil || r.Method != http.MethodPost {
			http.Error(w, "This is a Temporal codec endpoint: it takes POST at /encode and /decode.", http.StatusNotFound)
			return
		}
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestBytes))
		if _, large := errors.AsType[*http.MaxBytesError](err); large {
			http.Error(w, fmt.Sprintf("The request is over the limit of %d MiB.", maxRequestBytes>>20), http.StatusRequestEntityTooLarge)
			return
		}
		var list commonpb.Payloads
		if err != nil || (protojson.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(body, &list) != nil {
			http.Error(w, `The request must be JSON of the form {"payloads": [{"metadata": {…}, "data": "…"}]}, with values in base64.`, http.StatusBadRequest)
			return
		}
		if list.Payloads, err = convertAll(list.Payloads, convert); err == nil {
			body, err = protojson.Marshal(&list)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(body)
	})
}

// A Guard says who may use an endpoint.
type Guard struct {
	// Origins are those of the pages that may call it from a browser.
	Origins []string
	// Token, if set, must come as a bearer token. Without one, only requests to a
	// loopback name are served, so that a page cannot point its own name here.
	Token string
}

// Loopback reports whether a host's name or address is this machine's alone.
func Loopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

func (g Guard) Wrap(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header, origin := w.Header(), r.Header.Get("Origin")
		header.Set("Vary", "Origin")
		switch {
		case g.Token == "" && !Loopback((&url.URL{Host: r.Host}).Hostname()):
			http.Error(w, "Without a token, the codec answers only at 127.0.0.1 and localhost.", http.StatusForbidden)
			return
		case origin != "" && !slices.Contains(g.Origins, origin):
			http.Error(w, "Pages of this origin may not use the codec: name Temporal Web's with --origin.", http.StatusForbidden)
			return
		case origin != "":
			header.Set("Access-Control-Allow-Origin", origin)
			header.Set("Access-Control-Allow-Credentials", "true")
			header.Set("Access-Control-Allow-Methods", http.MethodPost)
			header.Set("Access-Control-Allow-Headers", "Content-Type, X-Namespace, Authorization, Authorization-Extras")
		}
		switch {
		case r.Method == http.MethodOptions:
			w.WriteHeader(http.StatusNoContent)
		case g.Token != "" && !access.SameToken(r.Header.Get("Authorization"), "Bearer "+g.Token):
			header.Set("WWW-Authenticate", "Bearer")
			http.Error(w, `The token is missing or wrong: give it as --codec-auth "Bearer TOKEN".`, http.StatusUnauthorized)
		default:
			next.ServeHTTP(w, r)
		}
	})
}
