# Temporal's dynamic config, for a cluster of one server. It is read again every minute.

# Otherwise the server reports to Temporal's makers once a day.
frontend.enableServerVersionCheck: [{value: false}]

# A worker that is draining is not handed a task that it will never start.
frontend.enableCancelWorkerPollsOnShutdown: [{value: true}]

# Partitions spread a queue over servers. On one, they only add hops.
matching.numTaskqueueReadPartitions: [{value: 1}]
matching.numTaskqueueWritePartitions: [{value: 1}]

# At the default of 20 a second, each step of a run would wait for the next poll.
history.transferProcessorMaxPollRPS: [{value: 1000}]
history.timerProcessorMaxPollRPS: [{value: 200}]

# The default limits share a cluster out among tenants. This one has a single tenant.
frontend.rps: [{value: 10000}]
frontend.namespaceRPS: [{value: 10000}]
frontend.namespaceRPS.visibility: [{value: 200}]
history.rps: [{value: 10000}]
matching.rps: [{value: 10000}]
