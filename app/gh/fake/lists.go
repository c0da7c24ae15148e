package fake

import (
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

// paginate returns the page that the call asks for, and sets the Link header.
func paginate[T any](c *call, items []T) []T {
	size := c.pageSize()
	page := positiveOr(c.query("page"), 1)
	last := max(1, (len(items)+size-1)/size)

	var links []string
	link := func(rel string, page int) { links = append(links, c.link(rel, "page", strconv.Itoa(page))) }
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
	page := append([]T{}, firstOf(items, c.pageSize())...)
	if len(page) < len(items) {
		c.header.Set("Link", c.link("next", parameter, cursorOf(last(page))))
	}
	return page, nil
}

func (c *call) pageSize() int {
	size := min(positiveOr(c.query("per_page"), defaultPageSize), maxPageSize)
	if limit := c.github.options.PageSize; limit > 0 {
		return min(size, limit)
	}
	return size
}

// link is the call's own URL with one parameter changed, as an item of a Link header.
func (c *call) link(rel, parameter, value string) string {
	query := c.req.URL.Query()
	query.Set(parameter, value)
	return fmt.Sprintf("<%s%s?%s>; rel=%q", c.github.url, c.req.URL.EscapedPath(), query.Encode(), rel)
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
