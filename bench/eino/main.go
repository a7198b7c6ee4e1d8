// Eino is the benchmarks' Eino side. It serves POST /run on a free port, and
// answers with the seconds that the job took. Building the agent or the graph is
// not counted.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"time"
)

type request struct {
	Form string `json:"form"`
	// Tools and Model are base URLs.
	Tools string `json:"tools"`
	Model string `json:"model"`
	Goal  string `json:"goal"`
	Job   struct {
		Run   string `json:"run"`
		Steps []struct {
			ID    string   `json:"id"`
			Tool  string   `json:"tool"`
			Needs []string `json:"needs"`
		} `json:"steps"`
	} `json:"job"`
}

type args struct {
	Run   string   `json:"run"`
	Step  string   `json:"step"`
	After []string `json:"after"`
}

type result struct {
	Token string `json:"token"`
	Done  bool   `json:"done"`
}

// forms holds the ways to run a job. Each returns it ready to run.
var forms = map[string]func(context.Context, request) (func() error, error){
	"plan-execute": planExecute,
	"workflow":     workflow,
}

var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 256}}

func main() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	http.HandleFunc("POST /run", func(w http.ResponseWriter, r *http.Request) {
		took, err := run(r)
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		fmt.Fprint(w, took.Seconds())
	})
	fmt.Printf("Listening on http://%s\n", listener.Addr())
	log.Fatal(http.Serve(listener, nil))
}

func run(r *http.Request) (time.Duration, error) {
	var asked request
	if err := json.NewDecoder(r.Body).Decode(&asked); err != nil {
		return 0, err
	}
	build, ok := forms[asked.Form]
	if !ok {
		return 0, fmt.Errorf("there is no form %q", asked.Form)
	}
	job, err := build(r.Context(), asked)
	if err != nil {
		return 0, err
	}
	began := time.Now()
	err = job()
	return time.Since(began), err
}

func call(ctx context.Context, url string, in args) (out result, err error) {
	body, err := json.Marshal(in)
	if err != nil {
		return out, err
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return out, err
	}
	response, err := client.Do(post)
	if err != nil {
		return out, err
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(response.Body); err != nil {
		return out, err
	}
	if response.StatusCode != http.StatusOK {
		return out, fmt.Errorf("%s: %s", response.Status, body)
	}
	err = json.Unmarshal(body, &out)
	return out, err
}
