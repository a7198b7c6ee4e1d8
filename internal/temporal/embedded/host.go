package embedded

import (
	"errors"
	"fmt"
	"strings"

	"go.temporal.io/server/common/authorization"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/metrics"
	"go.temporal.io/server/common/primitives"
	"go.temporal.io/server/common/rpc/encryption"
	sqliteschema "go.temporal.io/server/schema/sqlite"
	"go.temporal.io/server/temporal"
	"go.uber.org/zap"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/planward/planward/internal/temporal/access"
	"github.com/planward/planward/internal/temporal/presence"
)

type host struct {
	server       temporal.Server
	log          *serverLog
	drain        *drain
	removeNotice func()
}

// startHost needs the host's lock. It calls stopIfHost if the server later fails.
func startHost(f folder, credential *access.Credential, logger *zap.Logger, warn func(string), stopIfHost func(*host)) (*host, error) {
	f.notices().Sweep()
	if f.full() {
		return nil, errDiskFull
	}
	if err := f.prepare(warn); err != nil {
		return nil, err
	}
	database := f.sqlConfig()
	if err := createNamespace(database); err != nil {
		return nil, fmt.Errorf("create the namespace: %w", err)
	}
	for attempt := 1; ; attempt++ {
		h := &host{log: newServerLog(logger, func() { warn(f.fullWarning()) }), drain: newDrain()}
		err := h.start(f, credential, database)
		if err == nil {
			go func() {
				if err := h.log.awaitFatal(); err != nil {
					warn(fmt.Sprintf("The embedded server failed and starts again: %v", err))
					stopIfHost(h)
				}
			}()
			return h, nil
		}
		_ = h.stop()
		// The server binds its own ports, so another program can get to one first.
		// And on a starved machine it can miss its own deadline for starting.
		transient := strings.Contains(err.Error(), "Failed to start gRPC listener") || strings.Contains(err.Error(), "context deadline exceeded")
		if attempt == 5 || !transient {
			return nil, fmt.Errorf("start the embedded server: %w", err)
		}
	}
}

func createNamespace(database *config.SQL) error {
	ns, err := sqliteschema.NewNamespaceConfig(clusterName, namespace, false, nil)
	if err != nil {
		return err
	}
	ns.Detail.Config.Retention = durationpb.New(retention)
	return sqliteschema.CreateNamespaces(database, ns)
}

func (h *host) start(f folder, credential *access.Credential, database *config.SQL) error {
	ports, err := freePorts()
	if err != nil {
		return err
	}
	err = h.log.guard(func() error {
		server, err := temporal.NewServer(
			temporal.WithConfig(staticConfig(database, ports)),
			temporal.WithDynamicConfigClient(dynamicConfig()),
			temporal.ForServices(temporal.DefaultServices),
			temporal.WithStaticHosts(ports.hosts()),
			temporal.WithLogger(h.log),
			temporal.WithCustomMetricsHandler(metrics.NoopMetricsHandler),
			// Every service's port asks for the certificate, and whoever has it may do anything.
			temporal.WithTLSConfigFactory(&encryption.FixedTLSConfigProvider{
				FrontendServerConfig: credential.ServerTLS(), FrontendClientConfig: credential.ClientTLS(),
				InternodeServerConfig: credential.ServerTLS(), InternodeClientConfig: credential.ClientTLS(),
			}),
			temporal.WithAuthorizer(authorization.NewNoopAuthorizer()),
			temporal.WithClaimMapper(func(*config.Config) authorization.ClaimMapper { return authorization.NewNoopClaimMapper() }),
			temporal.WithChainedFrontendGrpcInterceptors(h.drain.intercept, f.guardSchedules),
		)
		if err != nil {
			return err
		}
		h.server = server
		return server.Start()
	})
	if err != nil {
		return err
	}
	_, h.removeNotice, err = f.notices().Post(presence.Host, ports[primitives.FrontendService])
	return err
}

func (h *host) stop() error {
	// The notice goes first: it must never outlast the port.
	if h.removeNotice != nil {
		h.removeNotice()
	}
	h.log.end()
	if h.server == nil {
		return nil
	}
	h.drain.run()
	if err := h.log.guard(h.server.Stop); err != nil && !errors.Is(err, errFatal) {
		return fmt.Errorf("stop the embedded server: %w", err)
	}
	return nil
}
