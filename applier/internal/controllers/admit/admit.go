// Package admit sizes and steers pods as they are created, as a mutating webhook. It answers
// from memory, on every replica, and allows every pod whatever goes wrong.
package admit

import (
	"context"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tare-k8s/tare/applier/internal/endpoint"
	"github.com/tare-k8s/tare/applier/internal/stage"
)

// Setup serves and registers the webhook, if it is switched on.
func Setup(_ context.Context, s *stage.Stage) error {
	if !s.Config.Applier.Webhook.On() {
		if s.Config.Placement.SchedulerName != "" {
			s.Log.Warn("--scheduler-name does nothing without the webhook: add --webhook-service or --webhook-url")
		}
		return nil
	}
	handler := NewHandler(s)
	server, err := endpoint.New(endpoint.Options{
		Webhook: s.Config.Applier.Webhook, Namespace: s.Namespace, Exempt: handler.exempt, Handler: handler,
		Reader: s.Manager.GetAPIReader(), Writer: s.Client(), Clock: s.Clock, Log: s.Log,
	})
	if err != nil {
		return err
	}
	s.Checks = append(s.Checks, server.Ready)
	return errors.Join(s.Manager.Add(server), s.Manager.Add(handler.Reporter), s.Manager.Add(handler.policies))
}

// exempt lists the namespaces whose pods must start without a word from Tare, since Tare needs them to run.
func exempt(own string) []string {
	if own == metav1.NamespaceSystem {
		return []string{own}
	}
	return []string{metav1.NamespaceSystem, own}
}
