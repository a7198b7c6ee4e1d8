// Server is the Temporal server that package cluster starts. It reads the same
// environment as the image temporalio/server, through the same template. Unlike
// the image's, its services find each other from a fixed list.
//
// SET_UP_SCHEMA has it create its databases first.
// CLIENT_CA names the authority that must have signed each client's certificate.
// WRITER_KEY and ADMIN_KEY are the API keys that it requires, if they are set.
package main

import (
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"

	"go.temporal.io/server/common/authorization"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/membership/static"
	"go.temporal.io/server/common/primitives"
	"go.temporal.io/server/temporal"
)

func main() {
	if err := serve(); err != nil {
		fmt.Fprintln(os.Stderr, "server:", err)
		os.Exit(1)
	}
}

func serve() error {
	cfg, err := config.Load(config.WithEmbedded())
	if err != nil {
		return err
	}
	logger := log.NewZapLogger(log.BuildZapLogger(cfg.Log))
	if os.Getenv("SET_UP_SCHEMA") != "" {
		if err := setUpSchemas(cfg.Persistence, logger); err != nil {
			return err
		}
	}
	// The image's own setting for this would cover the links between services too.
	if ca := os.Getenv("CLIENT_CA"); ca != "" {
		cfg.Global.TLS.Frontend.Server.RequireClientAuth = true
		cfg.Global.TLS.Frontend.Server.ClientCAFiles = []string{ca}
	}
	authorizer, mapper := authorization.NewNoopAuthorizer(), authorization.NewNoopClaimMapper()
	if writer := os.Getenv("WRITER_KEY"); writer != "" {
		authorizer, mapper = authorization.NewDefaultAuthorizer(), keys{writer: writer, admin: os.Getenv("ADMIN_KEY")}
	}
	var services []string
	hosts := map[primitives.ServiceName]static.Hosts{}
	for name, service := range cfg.Services {
		services = append(services, name)
		hosts[primitives.ServiceName(name)] = static.SingleLocalHost(net.JoinHostPort(service.RPC.BindOnIP, strconv.Itoa(service.RPC.GRPCPort)))
	}
	server, err := temporal.NewServer(
		temporal.WithConfig(cfg),
		temporal.ForServices(services),
		temporal.WithStaticHosts(hosts),
		temporal.WithLogger(logger),
		temporal.WithAuthorizer(authorizer),
		temporal.WithClaimMapper(func(*config.Config) authorization.ClaimMapper { return mapper }),
		temporal.InterruptOn(temporal.InterruptCh()),
	)
	if err != nil {
		return err
	}
	return server.Start()
}

// keys gives each API key its role.
type keys struct{ writer, admin string }

func (k keys) GetClaims(info *authorization.AuthInfo) (*authorization.Claims, error) {
	switch info.AuthToken {
	case "":
		return &authorization.Claims{}, nil
	case "Bearer " + k.writer:
		return &authorization.Claims{Subject: "writer", Namespaces: map[string]authorization.Role{"default": authorization.RoleWriter}}, nil
	case "Bearer " + k.admin:
		return &authorization.Claims{Subject: "admin", System: authorization.RoleAdmin}, nil
	}
	return nil, errors.New("unknown API key")
}
