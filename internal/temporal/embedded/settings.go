package embedded

import (
	"net"
	"strconv"
	"sync/atomic"
	"time"

	"go.temporal.io/server/common/cluster"
	"go.temporal.io/server/common/config"
	dc "go.temporal.io/server/common/dynamicconfig"
	"go.temporal.io/server/common/membership/static"
	"go.temporal.io/server/common/persistence/sql/sqlplugin/sqlite"
	"go.temporal.io/server/common/primitives"
)

const (
	clusterName = "active"
	// retention keeps finished runs for as long as the folder lasts.
	retention = 100 * 365 * 24 * time.Hour
)

var services = []primitives.ServiceName{
	primitives.FrontendService, primitives.HistoryService, primitives.MatchingService, primitives.WorkerService,
}

type servicePorts map[primitives.ServiceName]int

func freePorts() (servicePorts, error) {
	ports := servicePorts{}
	for _, service := range services {
		l, err := net.Listen("tcp", loopback+":0")
		if err != nil {
			return nil, err
		}
		// Each stays open until all are chosen, so that no two are the same.
		defer l.Close()
		ports[service] = portOf(l)
	}
	return ports, nil
}

func (p servicePorts) address(service primitives.ServiceName) string {
	return net.JoinHostPort(loopback, strconv.Itoa(p[service]))
}

// hosts is a fixed membership, which leaves no rows behind for the next host
// to wait out, and opens no gossip port.
func (p servicePorts) hosts() map[primitives.ServiceName]static.Hosts {
	hosts := map[primitives.ServiceName]static.Hosts{}
	for service := range p {
		hosts[service] = static.SingleLocalHost(p.address(service))
	}
	return hosts
}

var starts atomic.Int64

func (f folder) sqlConfig() *config.SQL {
	attributes := map[string]string{
		"mode": "rw",
		// The plugin keeps one connection for each set of attributes until the
		// process ends. SQLite ignores this pragma; it gets each start its own.
		"planward_start": strconv.FormatInt(starts.Add(1), 10),
	}
	for _, p := range pragmas {
		attributes[p[0]] = p[1]
	}
	return &config.SQL{PluginName: sqlite.PluginName, DatabaseName: uriPath(f.path(databaseFile)), ConnectAttributes: attributes}
}

// staticConfig opens gRPC ports only: no HTTP API, metrics or profiler, which a
// page in a browser could reach.
func staticConfig(database *config.SQL, ports servicePorts) *config.Config {
	frontend := ports.address(primitives.FrontendService)
	c := &config.Config{
		Global: config.Global{Membership: config.Membership{BroadcastAddress: loopback}},
		Persistence: config.Persistence{
			DefaultStore:     sqlite.PluginName,
			VisibilityStore:  sqlite.PluginName,
			NumHistoryShards: 1,
			DataStores:       map[string]config.DataStore{sqlite.PluginName: {SQL: database}},
		},
		ClusterMetadata: &cluster.Config{
			FailoverVersionIncrement: 10,
			MasterClusterName:        clusterName,
			CurrentClusterName:       clusterName,
			ClusterInformation: map[string]cluster.ClusterInformation{
				clusterName: {Enabled: true, InitialFailoverVersion: 1, RPCAddress: frontend},
			},
		},
		DCRedirectionPolicy: config.DCRedirectionPolicy{Policy: "noop"},
		PublicClient:        config.PublicClient{HostPort: frontend},
		Services:            map[string]config.Service{},
	}
	for service, port := range ports {
		c.Services[string(service)] = config.Service{RPC: config.RPC{GRPCPort: port, BindOnIP: loopback}}
	}
	return c
}

func dynamicConfig() dc.StaticClient {
	return dc.StaticClient{
		dc.EnableServerVersionCheck.Key(): false,

		// One machine has no use for partitions, or for limits that protect a
		// shared database.
		dc.MatchingNumTaskqueueReadPartitions.Key():           1,
		dc.MatchingNumTaskqueueWritePartitions.Key():          1,
		dc.TransferProcessorMaxPollRPS.Key():                  1000,
		dc.TimerProcessorMaxPollRPS.Key():                     200,
		dc.FrontendMaxNamespaceVisibilityRPSPerInstance.Key(): 1000,
		dc.WorkflowIdReuseMinimalInterval.Key():               time.Duration(0),
		dc.TimerProcessorMaxTimeShift.Key():                   100 * time.Millisecond,

		// A host may live for only a second. What it has not acknowledged, the
		// next one works through again before it gets to anything new.
		dc.TransferProcessorUpdateAckInterval.Key():   500 * time.Millisecond,
		dc.TimerProcessorUpdateAckInterval.Key():      500 * time.Millisecond,
		dc.VisibilityProcessorUpdateAckInterval.Key(): 500 * time.Millisecond,

		// A worker that stops is not handed a task that it will never see. If the
		// host changes at that moment, it waits out one poll, so polls are short.
		dc.EnableCancelWorkerPollsOnShutdown.Key():  true,
		dc.MatchingLongPollExpirationInterval.Key(): 5 * time.Second,

		// Otherwise each crash in a row lengthens the wait for a lost workflow
		// task, up to 10 minutes.
		dc.WorkflowTaskRetryMaxInterval.Key(): time.Millisecond,

		// A task that fails for as long as the disk is full must not be set aside.
		dc.HistoryTaskDLQEnabled.Key(): false,

		// Upkeep for large clusters, which would only slow the start and the stop.
		dc.TaskQueueScannerEnabled.Key():       false,
		dc.HistoryScannerEnabled.Key():         false,
		dc.EnableParentClosePolicyWorker.Key(): false,
	}
}
