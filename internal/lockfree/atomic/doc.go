// Package atomic stands in for sync/atomic in the code whose orderings are
// explored. Its types are that package's own, unless the build tag interleave
// makes each of their operations a step for package interleave.
//
// The compiler may not inline a method that it meets only through an alias. So a package that
// has these types, or those of lockfree/sync, on a hot path also imports the standard package.
package atomic
