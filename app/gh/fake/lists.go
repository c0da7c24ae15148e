package fake

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

const (
	defaultPageSize = 30
	maxPageSize     = 100
)

// paginate returns the page that the call asks for, and links to the next. It never returns nil.
func paginate[T any](c *call, items []T) []T {
	page := min(positiveOr(c.query("page"), 1), len(items)+1)
	start := min((page-1)*c.pageSize(), len(items))
	return firstPage(c, items[start:], "page", func(T) string { return strconv.Itoa(page + 1) })
}

// afterCursor is paginate for a list that has no page numbers. The cursor names
// the last item seen, so new items do not shift the pages.
func afterCursor[T any](c *call, parameter string, items []T, id func(T) int64) ([]T, error) {
	cursorOf := func(item T) string { return "v1_" + strconv.FormatInt(id(item), 10) }
	if cursor := c.query(parameter); cursor != "" {
		seen := int64(positiveOr(strings.TrimPrefix(cursor, "v1_"), 0))
		i := slices.IndexFunc(items, func(item T) bool { return id(item) == seen })
		if i < 0 {
			return nil, refuse(http.StatusBadRequest, "Invalid cursor: "+cursor)
		}
		items = items[i+1:]
	}
	return firstPage(c, items, parameter, cursorOf), nil
}

// firstPage links to the next, if there is one: the call's own URL, with a parameter set to what follows the page's last item.
func firstPage[T any](c *call, items []T, parameter string, after func(T) string) []T {
	page := append([]T{}, firstOf(items, c.pageSize())...)
	if len(page) < len(items) {
		query := c.req.URL.Query()
		query.Set(parameter, after(last(page)))
		c.header.Set("Link", fmt.Sprintf(`<%s%s?%s>; rel="next"`, c.github.url, c.req.URL.EscapedPath(), query.Encode()))
	}
	return page
}

func (c *call) pageSize() int {
	return min(positiveOr(c.query("per_page"), defaultPageSize), cmp.Or(c.github.options.PageSize, maxPageSize), maxPageSize)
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
func filter[T any](items []T, keep func(T) bool) (kept []T) {
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func without[T comparable](items []T, unwanted T) []T {
	return filter(items, func(item T) bool { return item != unwanted })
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

// last is zero for an empty list.
func last[T any](items []T) (item T) {
	if len(items) > 0 {
		item = items[len(items)-1]
	}
	return item
}

// newestFirst returns a reversed copy.
func newestFirst[T any](items []T) []T {
	reversed := slices.Clone(items)
	slices.Reverse(reversed)
	return reversed
}
