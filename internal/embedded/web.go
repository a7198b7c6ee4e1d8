package embedded

import (
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"strings"

	"github.com/labstack/echo/v4"
	"github.com/labstack/echo/v4/middleware"
	"github.com/temporalio/ui-server/v2/server/api"
	uiconfig "github.com/temporalio/ui-server/v2/server/config"
	"github.com/temporalio/ui-server/v2/server/csrf"
	"github.com/temporalio/ui-server/v2/server/headers"
	"github.com/temporalio/ui-server/v2/server/route"
	"github.com/temporalio/ui-server/v2/ui"
)

const codecPath = "/codec"

// webHandler serves Temporal Web. It is put together from Web's routes because
// Web's own server binds its own port, and answers to any host name.
func webHandler(apiAddress string, codec http.Handler) (http.Handler, error) {
	var decoding uiconfig.Codec
	if codec != nil {
		// A path alone keeps to the page's own origin, whatever name or tunnel it came by.
		decoding.Endpoint = codecPath
	}
	settings, err := uiconfig.NewConfigProviderWithRefresh(&uiconfig.Config{
		TemporalGRPCAddress: apiAddress,
		EnableUI:            true,
		DefaultNamespace:    namespace,
		DisableNewsFetch:    true,
		HideLogs:            true,
		Codec:               decoding,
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
	return localOnly(http.NewCrossOriginProtection().Handler(routes)), nil
}

// localOnly turns away a page whose own name has been pointed at loopback. Any
// port passes, so that Web works through a tunnel.
func localOnly(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch strings.ToLower((&url.URL{Host: r.Host}).Hostname()) {
		case loopback, "localhost", "::1":
			next.ServeHTTP(w, r)
		default:
			http.Error(w, "Temporal Web answers only at 127.0.0.1 and localhost.", http.StatusForbidden)
		}
	})
}
