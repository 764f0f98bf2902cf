package qos

import (
	"fmt"

	"go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/tare-k8s/tare/internal/config/userfile"
)

// readSelector refuses unknown keys, since a condition that is dropped widens the selector.
func readSelector(node *yaml.Node) (labels.Selector, error) {
	f, err := strict(node, "matchLabels", "matchExpressions")
	if err != nil {
		return nil, err
	}
	selector := metav1.LabelSelector{MatchLabels: map[string]string{}}
	pairs, err := userfile.Mapping(f.Get("matchLabels"))
	if err != nil {
		return nil, fmt.Errorf("matchLabels: %w", err)
	}
	for _, pair := range pairs {
		if pair.Value == nil {
			return nil, fmt.Errorf(`matchLabels: %s: it has no value; write "" if that is meant`, pair.Key)
		}
		if selector.MatchLabels[pair.Key], err = userfile.Text(pair.Value); err != nil {
			return nil, fmt.Errorf("matchLabels: %s: %w", pair.Key, err)
		}
	}
	items, err := userfile.List(f.Get("matchExpressions"))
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
	key, _ := userfile.Text(f.Get("key"))
	operator, _ := userfile.Text(f.Get("operator"))
	expression := metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOperator(operator)}
	if err != nil {
		return expression, err
	}
	items, err := userfile.List(f.Get("values"))
	for i := 0; i < len(items) && err == nil; i++ {
		var value string
		value, err = userfile.Text(items[i])
		expression.Values = append(expression.Values, value)
	}
	if err != nil {
		err = fmt.Errorf("values: %w", err)
	}
	return expression, err
}

func strict(node *yaml.Node, known ...string) (userfile.Fields, error) {
	f, err := userfile.Mapping(node)
	if err != nil {
		return nil, err
	}
	return f, f.Only(known...)
}
