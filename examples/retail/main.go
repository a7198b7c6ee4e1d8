// Retail serves the shop of τ²-bench's retail domain as HTTP tools, for use with
// planward.yaml in this folder. It reads db.json from the folder that it is given,
// and keeps its changes in memory. "retail eval" runs the data set's tasks with a
// model, and grades each by the shop's final database.
package main

import (
	"context"
	"flag"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"
)

const dataHint = "name the folder data/tau2/domains/retail of tau2-bench"

func main() {
	if len(os.Args) > 1 && os.Args[1] == "eval" {
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
		code := evalCommand(ctx, os.Args[2:], os.Stdout, os.Stderr)
		stop()
		os.Exit(code)
	}
	addr := flag.String("addr", "127.0.0.1:9100", "the `host:port` to listen on")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: retail [--addr host:port] FOLDER\n       retail eval [flags] FOLDER\n\nFOLDER holds the data set's db.json.")
		flag.PrintDefaults()
	}
	flag.Parse()
	if flag.NArg() != 1 {
		flag.Usage()
		os.Exit(2)
	}
	db, err := load(flag.Arg(0))
	if err != nil {
		fmt.Fprintf(os.Stderr, "retail: %v: %s\n", err, dataHint)
		os.Exit(2)
	}
	l, err := net.Listen("tcp", *addr)
	if err != nil {
		fmt.Fprintf(os.Stderr, "retail: %v: choose another address with --addr, and set RETAIL_URL to match\n", err)
		os.Exit(1)
	}
	fmt.Printf("The shop is at http://%s; GET /db gives its state, and /calls what it has seen.\n", l.Addr())
	server := &http.Server{Handler: newServer(db, os.Stdout), ReadHeaderTimeout: 10 * time.Second}
	fmt.Fprintln(os.Stderr, "retail:", server.Serve(l))
	os.Exit(1)
}
