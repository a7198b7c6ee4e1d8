// Double-charges makes a small shop's database, shop.db, and serves the same data as a paged API.
package main

import (
	"database/sql"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net"
	"net/http"
	"os"

	_ "modernc.org/sqlite"
)

//go:embed shop.sql
var schema string

const (
	listCharges = `
WITH page AS (SELECT *, id IN (SELECT charge_id FROM refunds) AS refunded FROM charges WHERE id > ? ORDER BY id LIMIT 3)
SELECT json_object(
  'data', json_group_array(json_object('id', id, 'order_id', order_id, 'amount', amount, 'created', created, 'refunded', json(iif(refunded, 'true', 'false')))),
  'next_cursor', nullif(max(id), (SELECT max(id) FROM charges)))
FROM page`
	addRefund = `INSERT INTO refunds (charge_id, amount) VALUES (?1 ->> 'charge_id', ?1 ->> 'amount') RETURNING json_object('id', id)`
)

func main() {
	address := flag.String("listen", "127.0.0.1:9000", "the address of the API")
	flag.Parse()
	log.Fatal(serve(*address))
}

func serve(address string) error {
	_, err := os.Stat("shop.db")
	isNew := errors.Is(err, fs.ErrNotExist)
	db, err := sql.Open("sqlite", "shop.db?_pragma=busy_timeout(5000)")
	if err == nil && isNew {
		_, err = db.Exec(schema)
	}
	if err != nil {
		return err
	}
	reply := func(w http.ResponseWriter, query, value string) {
		var body string
		if err := db.QueryRow(query, value).Scan(&body); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintln(w, body)
	}
	http.HandleFunc("GET /charges", func(w http.ResponseWriter, r *http.Request) { reply(w, listCharges, r.FormValue("cursor")) })
	http.HandleFunc("POST /refunds", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // A body that is cut short is no JSON, and is refused.
		reply(w, addRefund, string(body))
	})
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	fmt.Printf("The shop is in shop.db, and at http://%s\n", listener.Addr())
	return http.Serve(listener, nil)
}
