package cache

import "strings"

// DropAll removes the entries whose keys start with prefix.
func (s *Store) DropAll(prefix string) {
	for _, entry := range s.files(entrySuffix) {
		if strings.HasPrefix(entry.Name(), prefix) {
			s.Drop(Key(strings.TrimSuffix(entry.Name(), entrySuffix)))
		}
	}
}
