// Bench measures the library beside its peers, in one run.
//
// Each row has our side and one or more peers. A round takes one sample of every
// side in turn, so that the machine's noise falls on all alike, and gives the
// ratio of the best peer's cost to ours. The table has the median of those
// ratios, and their range.
//
// It runs on Linux, whose system calls the bare loops and the load generator use.
package main
