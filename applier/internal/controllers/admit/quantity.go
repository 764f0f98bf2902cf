package admit

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strings"
)

// A quantity such as 1e-999999999 keeps the parser busy for longer than any call may take. No pod needs more digits than these.
const (
	mostDigits         = 64
	mostExponentDigits = 3
)

// quantityFields hold a quantity or a map of them. They are in lower case, as decoding ignores case.
var quantityFields = []string{"requests", "limits", "overhead", "allocatedresources", "sizelimit", "divisor"}

// checkQuantities looks closely only at the rare body with an enormous number, which may be a commit's hash in a label.
func checkQuantities(body []byte) error {
	if !hasEnormous(body) {
		return nil
	}
	var tree any
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.UseNumber()
	if err := decoder.Decode(&tree); err != nil {
		return err
	}
	if enormousIn(tree, "", "") {
		return errors.New("a quantity has too many digits")
	}
	return nil
}

func enormousIn(value any, parent, key string) bool {
	switch v := value.(type) {
	case map[string]any:
		for name, member := range v {
			// Their keys are the user's, and may be spelt like any field.
			if free := name == "labels" || name == "annotations"; !free && enormousIn(member, key, strings.ToLower(name)) {
				return true
			}
		}
	case []any:
		return slices.ContainsFunc(v, func(item any) bool { return enormousIn(item, key, "") })
	case json.Number:
		return enormousIn(string(v), parent, key)
	case string:
		return (slices.Contains(quantityFields, parent) || slices.Contains(quantityFields, key)) && hasEnormous([]byte(v+" "))
	}
	return false
}

// hasEnormous finds a long run of digits, or a long exponent at the end of a word. A regexp would double a review's time.
func hasEnormous(text []byte) bool {
	digits := 0
	for i, c := range text {
		if '0' <= c && c <= '9' {
			if digits++; digits > mostDigits {
				return true
			}
			continue
		}
		if digits > mostExponentDigits && (c < 'a' || c > 'z') && c != '-' {
			if before := bytes.TrimRight(text[:i-digits], "+-"); bytes.HasSuffix(before, []byte("e")) || bytes.HasSuffix(before, []byte("E")) {
				return true
			}
		}
		digits = 0
	}
	return false
}
