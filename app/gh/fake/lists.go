package fake

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
)

const (
	defaultPageSize = 30
	maxPageSize     = 100
)

// paginate returns the page that the call asks for, and sets the Link header.
func paginate[T any](c *call, items []T) []T {
	size := min(positiveOr(c.query("per_page"), defaultPageSize), maxPageSize)
	if limit := c.github.options.PageSize; limit > 0 {
		size = min(size, limit)
	}
	page := positiveOr(c.query("page"), 1)
	last := max(1, (len(items)+size-1)/size)

	var links []string
	link := func(rel string, page int) {
		query := c.req.URL.Query()
		query.Set("page", strconv.Itoa(page))
		links = append(links, fmt.Sprintf("<%s%s?%s>; rel=%q", c.github.url, c.req.URL.EscapedPath(), query.Encode(), rel))
	}
	if page < last {
		link("next", page+1)
		link("last", last)
	}
	if page > 1 {
		link("prev", page-1)
		link("first", 1)
	}
	if links != nil {
		c.header.Set("Link", strings.Join(links, ", "))
	}
	if page > last {
		return nil
	}
	return firstOf(items[(page-1)*size:], size)
}

// listReply answers with one page of a list that is a bare array.
func listReply[T, J any](c *call, items []T, toJSON func(T) J) (reply, error) {
	return reply{http.StatusOK, convert(paginate(c, items), toJSON)}, nil
}

func positiveOr(text string, fallback int) int {
	if n, err := strconv.Atoi(text); err == nil && n > 0 {
		return n
	}
	return fallback
}

// convert never returns nil, so that an empty list is [] in JSON.
func convert[From, To any](items []From, f func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = f(item)
	}
	return converted
}

// filter returns a new slice.
func filter[T any](items []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// find returns the first match, or nil.
func find[T any](items []*T, matches func(*T) bool) *T {
	for _, item := range items {
		if matches(item) {
			return item
		}
	}
	return nil
}

func firstOf[T any](items []T, n int) []T { return items[:min(n, len(items))] }
