package cache

import "strings"

// DropAll removes the entries whose keys start with prefix.
func (s *Store) DropAll(prefix string) {
	s.DropFunc(func(key string) bool { return strings.HasPrefix(key, prefix) })
}

// DropFunc removes the entries whose keys are unwanted.
func (s *Store) DropFunc(unwanted func(key string) bool) {
	for _, entry := range s.files(entrySuffix) {
		if key := strings.TrimSuffix(entry.Name(), entrySuffix); unwanted(key) {
			s.Drop(Key(key))
		}
	}
}
