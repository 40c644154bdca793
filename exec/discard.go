package exec

import "reflect"

// A Discarder is a value that holds a resource. When an algorithm drops one,
// such as the loser of a race, it calls Discard where C++ would have run a
// destructor.
type Discarder interface {
	// Discard releases the resource. It must neither block nor panic.
	Discard()
}

// Discard drops v. It calls v's Discard method if it has one, and otherwise,
// if v is a slice, discards each element. Nil pointers are skipped.
func Discard[T any](v T) {
	// Boxing v to inspect it is free. Boxing it for discardValue allocates.
	if NeedsDiscard(v) {
		discardValue(reflect.ValueOf(v))
	}
}

// NeedsDiscard reports whether v is a [Discarder] or a slice that may hold one.
// If not, [Discard] does nothing with it.
func NeedsDiscard[T any](v T) bool {
	switch any(v).(type) {
	case Unit, int, bool: // Loops drop these on every turn.
		return false
	case Discarder:
		return true
	}
	return mayHoldDiscarders(reflect.TypeOf(v))
}

var discarderType = reflect.TypeFor[Discarder]()

// mayHoldDiscarders reports whether t is a slice type worth looking into. It
// takes reflection: a type parameter that stands for []U does not reveal U.
func mayHoldDiscarders(t reflect.Type) bool {
	if t == nil || t.Kind() != reflect.Slice {
		return false
	}
	elem := t.Elem()
	return elem.Kind() == reflect.Interface || elem.Kind() == reflect.Slice || elem.Implements(discarderType)
}

func discardValue(v reflect.Value) {
	if v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	if !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() {
		return
	}
	if d, ok := reflect.TypeAssert[Discarder](v); ok {
		d.Discard()
	} else if mayHoldDiscarders(v.Type()) {
		for i := range v.Len() {
			discardValue(v.Index(i))
		}
	}
}
