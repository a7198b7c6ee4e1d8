// Shop serves the demo's shop on its own, for use with planward.yaml in this
// folder. It prints each call that it gets, and serves scripted replies at /v1
// in place of a model.
package main

//go:generate sh -c "go run . --print-config > planward.yaml"

import (
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/planward/planward/internal/demo/shop"
	"github.com/planward/planward/internal/demo/toolserver"
	"github.com/planward/planward/internal/model/scripted"
)

const defaultAddr = "127.0.0.1:9000"

func main() {
	addr := flag.String("addr", defaultAddr, "the `host:port` to listen on")
	printConfig := flag.Bool("print-config", false, "print a planward.yaml for this shop, and exit")
	flag.Parse()
	if flag.NArg() > 0 {
		fmt.Fprintf(os.Stderr, "shop: unexpected argument %q: give an address with --addr\n", flag.Arg(0))
		os.Exit(2)
	}
	if *printConfig {
		fmt.Print(config(*addr))
		return
	}
	l, err := net.Listen("tcp", *addr)
	if err != nil {
		fmt.Fprintf(os.Stderr, "shop: %v: choose another address with --addr, and set SHOP_URL to match\n", err)
		os.Exit(1)
	}
	fmt.Printf("The shop is at http://%s; GET /calls and /effects list what it has seen.\n", l.Addr())
	fmt.Println("/v1 serves scripted replies in place of a model, for these goals:")
	for _, goal := range []string{shop.KettleGoal, shop.ToasterGoal, shop.BlenderGoal, shop.LampGoal, shop.RefundsGoal} {
		fmt.Println("  " + goal)
	}
	server := &http.Server{Handler: handler(os.Stdout), ReadHeaderTimeout: 10 * time.Second}
	fmt.Fprintln(os.Stderr, "shop:", server.Serve(l))
	os.Exit(1)
}

func config(addr string) string {
	return "# The tools of `go run ./examples/shop`, as its --print-config writes them.\n\n" +
		string(shop.Config("${SHOP_URL:-http://"+addr+"}", true))
}

func handler(out io.Writer) http.Handler {
	tools := shop.New()
	tools.OnCall = func(call toolserver.Call) { fmt.Fprintln(out, call) }
	mux := http.NewServeMux()
	mux.Handle("/", tools)
	mux.Handle("/v1/", scripted.Handler(func(r scripted.Request) scripted.Reply {
		fmt.Fprintf(out, "scripted reply to the task %+q\n", r.Task)
		return shop.Script(r)
	}))
	return mux
}
