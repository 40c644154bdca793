// Package inline saves a frame in the hot methods of generic types.
//
// A call through an interface reaches such a method by a wrapper, which supplies the type
// arguments. That doubles the depth of a pipeline's stack, and past the few dozen returns that a
// processor predicts, each frame costs as much as a cheap stage does. The compiler merges the two
// only if the method is tiny, and it does not count the body of a function literal, which it then
// inlines as well.
//
// A method that is so wrapped must not call another that is, since the compiler would take that for
// recursion. Both functions are generic, because a wrapper cannot inline every other kind.
package inline

// Do calls f, which should be a function literal.
func Do[F ~func()](f F) { f() }

// Get returns what f does, which should be a function literal.
func Get[T any](f func() T) T { return f() }
