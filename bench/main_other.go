//go:build !linux

package main

import "log"

func main() { log.Fatal("bench: runs only on Linux") }
