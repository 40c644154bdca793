module github.com/coio-go/senders

go 1.27.0

require (
	github.com/google/go-cmp v0.7.0
	golang.org/x/exp v0.0.0-20261211212107-2c960c75c82f
	golang.org/x/sys v0.51.0
	pgregory.net/rapid v1.3.0
)
