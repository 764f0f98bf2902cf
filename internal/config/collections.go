package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// collection is a value that several calls of Set add to. A source of higher
// precedence replaces what a lower one gave.
type collection interface{ clear() }

// mostItems keeps the search for repeated items short.
const mostItems = 20_000

// commaList takes items with commas between.
type commaList[T any] struct {
	target *[]T
	// add returns the list with one more item, which is not empty.
	add func(list []T, item string) ([]T, error)
}

func (l commaList[T]) Type() string { return "list" }
func (l commaList[T]) clear()       { *l.target = nil }

func (l commaList[T]) String() string {
	items := make([]string, len(*l.target))
	for i, item := range *l.target {
		items[i] = fmt.Sprint(item)
	}
	return strings.Join(items, ",")
}

func (l commaList[T]) Set(s string) (err error) {
	for item := range strings.SplitSeq(s, ",") {
		if item = strings.TrimSpace(item); item != "" && err == nil {
			*l.target, err = l.add(*l.target, item)
		}
	}
	return err
}

// list keeps each item once.
func list(target *[]string, check textParser) commaList[string] {
	return commaList[string]{target, func(list []string, item string) ([]string, error) {
		if _, err := check(item); err != nil || slices.Contains(list, item) {
			return list, err
		}
		if len(list) == mostItems {
			return list, fmt.Errorf("it is over the limit of %d items", mostItems)
		}
		return append(list, item), nil
	}}
}

type headers struct{ target *map[string]string }

func (h *headers) Type() string   { return "header" }
func (h *headers) String() string { return "" }
func (h *headers) clear()         { *h.target = nil }

// Set reads a header on each line, as "Name: value" or "Name=value".
func (h *headers) Set(s string) error {
	for line := range strings.Lines(s) {
		if strings.TrimSpace(line) == "" {
			continue
		}
		at := strings.IndexAny(line, ":=")
		name, content := strings.TrimSpace(line[:max(at, 0)]), strings.TrimSpace(line[at+1:])
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(content) {
			return errors.New(`a header is written "Name: value"`)
		}
		if *h.target == nil {
			*h.target = map[string]string{}
		}
		(*h.target)[name] = content
	}
	return nil
}
