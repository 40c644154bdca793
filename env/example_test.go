package env_test

import (
	"context"
	"fmt"

	"github.com/coio-go/senders/env"
)

func Example() {
	tenant := env.NewKey[string]("tenant")
	outer := tenant.With(env.Env{}, "acme")
	inner := tenant.With(outer, "globex")

	fmt.Println(tenant.Get(outer))
	fmt.Println(tenant.Get(inner))
	// Output:
	// acme true
	// globex true
}

func ExampleStopSource() {
	var source env.StopSource
	unregister := source.Token().OnStop(func() { fmt.Println("stopping") })
	defer unregister()

	fmt.Println(source.RequestStop())
	fmt.Println(source.RequestStop())
	// Output:
	// stopping
	// true
	// false
}

func ExampleEnv_Context() {
	var source env.StopSource
	ctx, release := env.Env{}.WithStopToken(source.Token()).Context()
	defer release()

	fmt.Println(ctx.Err())
	source.RequestStop()
	fmt.Println(ctx.Err())
	// Output:
	// <nil>
	// context canceled
}

func ExampleStopTokenFrom() {
	ctx, cancel := context.WithCancel(context.Background())
	token, release := env.StopTokenFrom(ctx)
	defer release()

	stopped := make(chan struct{})
	token.OnStop(func() { close(stopped) })
	cancel()
	<-stopped
	fmt.Println(token.StopRequested())
	// Output: true
}
