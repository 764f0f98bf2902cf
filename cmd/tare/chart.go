package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/retry"

	"github.com/tare-k8s/tare/internal/config"
)

// newChart is hidden, and no promise: it does for the chart's init containers what a shell would, which the image lacks.
func newChart() *cobra.Command {
	cmd := &cobra.Command{Use: "chart", Short: "Steps of the Helm chart's init containers", Hidden: true}
	cmd.AddCommand(
		command(&cobra.Command{Use: "passwords SECRET...", Short: "Give each Secret a random password, unless it has one", Args: cobra.MinimumNArgs(1)},
			fillPasswords, config.GroupKubernetes),
		command(&cobra.Command{Use: "await HOST:PORT", Short: "Wait until an address takes connections", Args: cobra.ExactArgs(1)}, awaitAddress),
	)
	return cmd
}

func fillPasswords(ctx context.Context, e *env) error {
	c, err := e.cluster()
	if err != nil {
		return err
	}
	core, err := corev1client.NewForConfig(c.rest)
	if err != nil {
		return err
	}
	const key = "password"
	for _, name := range e.args {
		err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
			secret, err := core.Secrets(c.namespace).Get(ctx, name, metav1.GetOptions{})
			if err != nil || len(secret.Data[key]) > 0 {
				return err
			}
			secret.StringData = map[string]string{key: rand.Text()}
			_, err = core.Secrets(c.namespace).Update(ctx, secret, metav1.UpdateOptions{})
			return err
		})
		if err != nil {
			return fmt.Errorf("put a password into Secret %s/%s, which `helm upgrade` makes if it is missing: %w", c.namespace, name, err)
		}
	}
	return nil
}

func awaitAddress(ctx context.Context, e *env) error {
	address, dialer := e.args[0], net.Dialer{Timeout: 3 * time.Second}
	if _, _, err := net.SplitHostPort(address); err != nil {
		return misuse{err}
	}
	var logged time.Time
	return wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
		conn, err := dialer.DialContext(ctx, "tcp", address)
		if err == nil {
			return true, conn.Close()
		}
		if time.Since(logged) > time.Minute {
			logged = time.Now()
			e.log.Info("waiting", "for", address, "error", err)
		}
		return false, nil
	})
}
