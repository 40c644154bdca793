//go:build race

package sock

// The race detector would not hear of a raw call.
const maxRawTransfer = 0
