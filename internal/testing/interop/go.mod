module github.com/coio-go/senders/internal/testing/interop

go 1.27.0

require (
	github.com/coder/websocket v1.8.17
	github.com/coio-go/senders v0.0.0
	github.com/gorilla/websocket v1.5.3
	golang.org/x/net v0.65.0
	golang.org/x/sync v0.25.0
	golang.org/x/time v0.16.0
	google.golang.org/grpc v1.86.0
	pgregory.net/rapid v1.3.0
)

require (
	golang.org/x/exp v0.0.0-20261211212107-2c960c75c82f // indirect
	golang.org/x/sys v0.51.0 // indirect
	golang.org/x/text v0.45.0 // indirect
	google.golang.org/genproto/googleapis/rpc v0.0.0-20260921155816-b14227669459 // indirect
	google.golang.org/protobuf v1.36.12 // indirect
)

replace github.com/coio-go/senders => ../../..
