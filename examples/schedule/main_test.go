package main

func Example() {
	main()
	// Output:
	// stop 1: the main goroutine
	// stop 2: alice's loop
	// stop 3: bob's loop
}
