// Package memo keeps the results of work that is asked for more than once.
package memo

// Map holds one result for each key. The zero value is empty.
type Map[K comparable, V any] map[K]V

// Get gives the result for key, from compute if there is none yet.
func (m *Map[K, V]) Get(key K, compute func() V) V {
	if *m == nil {
		*m = Map[K, V]{}
	}
	result, ok := (*m)[key]
	if !ok {
		result = compute()
		(*m)[key] = result
	}
	return result
}
