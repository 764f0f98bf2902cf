package qos

import (
	"fmt"

	"go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// readSelector refuses unknown keys, since a condition that is dropped widens the selector.
func readSelector(node *yaml.Node) (labels.Selector, error) {
	f, err := strict(node, "matchLabels", "matchExpressions")
	if err != nil {
		return nil, err
	}
	selector := metav1.LabelSelector{MatchLabels: map[string]string{}}
	pairs, err := mapping(f["matchLabels"])
	if err != nil {
		return nil, fmt.Errorf("matchLabels: %w", err)
	}
	for _, key := range pairs.keys() {
		if pairs[key] == nil {
			return nil, fmt.Errorf(`matchLabels: %s: it has no value; write "" if that is meant`, key)
		}
		if selector.MatchLabels[key], err = scalar(pairs[key]); err != nil {
			return nil, fmt.Errorf("matchLabels: %s: %w", key, err)
		}
	}
	items, err := sequence(f["matchExpressions"])
	if err != nil {
		return nil, fmt.Errorf("matchExpressions: %w", err)
	}
	for i, item := range items {
		expression, err := readExpression(item)
		if err != nil {
			return nil, fmt.Errorf("matchExpressions[%d]: %w", i, err)
		}
		selector.MatchExpressions = append(selector.MatchExpressions, expression)
	}
	return metav1.LabelSelectorAsSelector(&selector)
}

// readExpression leaves a missing or malformed key or operator empty, for Kubernetes' own check to refuse.
func readExpression(node *yaml.Node) (metav1.LabelSelectorRequirement, error) {
	f, err := strict(node, "key", "operator", "values")
	key, _ := scalar(f["key"])
	operator, _ := scalar(f["operator"])
	expression := metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOperator(operator)}
	if err != nil {
		return expression, err
	}
	items, err := sequence(f["values"])
	for i := 0; i < len(items) && err == nil; i++ {
		var value string
		value, err = scalar(items[i])
		expression.Values = append(expression.Values, value)
	}
	if err != nil {
		err = fmt.Errorf("values: %w", err)
	}
	return expression, err
}

func strict(node *yaml.Node, known ...string) (fields, error) {
	f, err := mapping(node)
	if err != nil {
		return nil, err
	}
	return f, f.only(known...)
}
