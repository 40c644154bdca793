package main

import (
	"cmp"
	"fmt"
	"html"
	"io"
	"net/http"
)

// site returns the pages. They run on the loop, so they must not block.
func site() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) {
		name := cmp.Or(r.URL.Query().Get("name"), "world")
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		fmt.Fprintf(w, "<!doctype html>\n<title>senders</title>\n<p>Hello, %s!</p>\n", html.EscapeString(name))
	})
	mux.HandleFunc("POST /echo", func(w http.ResponseWriter, r *http.Request) {
		// With the client's own type, a browser could be made to run the body.
		w.Header().Set("Content-Type", "application/octet-stream")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		_, _ = io.Copy(w, r.Body) // Both are in memory.
	})
	return mux
}
