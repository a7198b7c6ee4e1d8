package embedded

import (
	"encoding/base64"
	"io"
	"io/fs"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"
	"github.com/labstack/echo/v4/middleware"
	"github.com/temporalio/ui-server/v2/server/api"
	uiconfig "github.com/temporalio/ui-server/v2/server/config"
	"github.com/temporalio/ui-server/v2/server/csrf"
	"github.com/temporalio/ui-server/v2/server/headers"
	"github.com/temporalio/ui-server/v2/server/route"
	"github.com/temporalio/ui-server/v2/ui"

	"github.com/planward/planward/internal/temporal/access"
)

const codecPath = "/codec"

// webHandler serves Temporal Web. It is put together from Web's routes because
// Web's own server binds its own port, and answers to any host name.
func webHandler(apiAddress string, credential *access.Credential, token string, codec http.Handler) (http.Handler, error) {
	var decoding uiconfig.Codec
	if codec != nil {
		// A path alone keeps to the page's own origin, whatever name or tunnel it came by.
		decoding.Endpoint = codecPath
	}
	encode := base64.StdEncoding.EncodeToString
	settings, err := uiconfig.NewConfigProviderWithRefresh(&uiconfig.Config{
		TemporalGRPCAddress: apiAddress,
		TLS: uiconfig.TLS{
			CaData: encode(credential.Authority), CertData: encode(credential.Certificate), KeyData: encode(credential.Key),
			ServerName: access.ServerName, EnableHostVerification: true,
		},
		EnableUI:         true,
		DefaultNamespace: namespace,
		DisableNewsFetch: true,
		HideLogs:         true,
		Codec:            decoding,
	})
	if err != nil {
		return nil, err
	}
	assets, err := ui.Assets()
	if err == nil {
		assets, err = fs.Sub(assets, "local")
	}
	if err != nil {
		return nil, err
	}
	e := echo.New()
	e.Logger.SetOutput(io.Discard)
	e.Use(middleware.Recover(), middleware.Secure())
	e.Use(csrf.EnsureTokenCookie(false), middleware.CSRFWithConfig(csrf.MiddlewareConfig(settings, false)))
	route.SetHealthRoute(e)
	if err := route.SetAPIRoutes(e, settings, []api.Middleware{headers.WithForwardHeaders([]string{"Caller-Type"})}); err != nil {
		return nil, err
	}
	if err := route.SetUIRoutes(e, "", assets); err != nil {
		return nil, err
	}
	route.SetRenderRoute(e, "")
	routes := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// The Temporal CLI has no CSRF token, so the codec goes round Web's own routes.
		if codec != nil && strings.HasPrefix(r.URL.Path, codecPath+"/") {
			codec.ServeHTTP(w, r)
			return
		}
		e.ServeHTTP(w, r)
	})
	auth := webAuth{token: token, codecToken: credential.CodecToken(), next: routes}
	return localOnly(http.NewCrossOriginProtection().Handler(auth)), nil
}
