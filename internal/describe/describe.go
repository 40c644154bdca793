// Package describe names senders for people who are looking for what is stuck.
package describe

import (
	"fmt"
	"strings"

	"github.com/coio-go/senders/exec"
)

// Sender returns what s's String method does, or else the name of s's type.
func Sender[T any](s exec.Sender[T]) string {
	if named, ok := s.(fmt.Stringer); ok {
		return named.String()
	}
	name, _, _ := strings.Cut(strings.TrimPrefix(fmt.Sprintf("%T", s), "*"), "[")
	return name
}
