package schematree

import "strings"

// Dialect is a version of JSON Schema. Later ones are greater.
type Dialect int

// The dialects.
const (
	Unknown Dialect = iota
	Draft4
	Draft6
	Draft7
	Draft2019
	Draft2020
)

func (d Dialect) String() string {
	return [...]string{"an unknown dialect", "draft-04", "draft-06", "draft-07", "2019-09", "2020-12"}[d]
}

func dialectNamed(uri string) Dialect {
	uri = strings.TrimPrefix(strings.TrimPrefix(uri, "https://"), "http://")
	switch strings.TrimSuffix(uri, "#") {
	case "json-schema.org/draft-04/schema":
		return Draft4
	case "json-schema.org/draft-06/schema":
		return Draft6
	case "json-schema.org/draft-07/schema":
		return Draft7
	case "json-schema.org/draft/2019-09/schema":
		return Draft2019
	case "json-schema.org/draft/2020-12/schema", "json-schema.org/schema":
		return Draft2020
	}
	return Unknown
}
