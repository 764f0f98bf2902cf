package doctor

import (
	"context"
	"errors"
	"slices"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tare-k8s/tare/internal/config"
)

// component is a part of Tare that talks to Kubernetes. The recommender doesn't.
type component string

const (
	asCollector component = "collector"
	asApplier   component = "applier"
	asAgent     component = "agent"
)

var components = []component{asCollector, asApplier, asAgent}

// The chart's labels on its accounts.
const (
	chartSelector  = "app.kubernetes.io/name=tare"
	componentLabel = "app.kubernetes.io/component"
)

const accountPrefix = "system:serviceaccount:"

// Accounts is the value of --service-account: the account that each component runs as.
type Accounts map[component]types.NamespacedName

// Type names the flag's value in the help.
func (Accounts) Type() string { return "[component=]namespace/name" }

func (Accounts) String() string { return "" }

// Set takes one account. Without a component it is that of `tare run`: the collector's and the applier's.
func (a Accounts) Set(text string) error {
	parts := []component{asCollector, asApplier}
	if part, rest, ok := strings.Cut(text, "="); ok {
		if parts, text = []component{component(part)}, rest; !slices.Contains(components, parts[0]) {
			return errors.New("the component is collector, applier or agent")
		}
	}
	account, err := config.ParseNamespacedName(text)
	if err != nil {
		return errors.New("write it as tare/tare, or as applier=tare/tare-applier")
	}
	for _, part := range parts {
		a[part] = account
	}
	return nil
}

// subject is whose rights are checked. The zero value is nobody.
type subject struct {
	name string
	// account is zero for a person.
	account types.NamespacedName
	self    bool
}

func accountSubject(account types.NamespacedName) subject {
	return subject{name: "service account " + account.String(), account: account}
}

// subjects takes the accounts that were named, else the chart's, else whoever is asking.
func (c *Cluster) subjects(ctx context.Context) map[component]subject {
	accounts := c.accounts
	if len(accounts) == 0 {
		accounts = c.chartAccounts(ctx)
	}
	subjects := map[component]subject{}
	for part, account := range accounts {
		subjects[part] = accountSubject(account)
	}
	if len(subjects) > 0 {
		return subjects
	}
	self := c.self(ctx)
	// In a pod of the chart, the account is good for one component only.
	for _, part := range components {
		if strings.HasSuffix(self.account.Name, "-"+string(part)) {
			return map[component]subject{part: self}
		}
	}
	return map[component]subject{asCollector: self, asApplier: self}
}

// chartAccounts is empty if they can't be listed. A cluster has one release, and its agent may have a namespace of its own.
func (c *Cluster) chartAccounts(ctx context.Context) Accounts {
	accounts := Accounts{}
	for _, namespace := range []string{metav1.NamespaceAll, c.ownNamespace(subject{})} {
		if list, err := c.client.CoreV1().ServiceAccounts(namespace).List(ctx, metav1.ListOptions{LabelSelector: chartSelector}); err == nil {
			for _, a := range list.Items {
				if part := component(a.Labels[componentLabel]); slices.Contains(components, part) {
					accounts[part] = types.NamespacedName{Namespace: a.Namespace, Name: a.Name}
				}
			}
			break
		}
	}
	return accounts
}

func (c *Cluster) self(ctx context.Context) subject {
	review, err := c.client.AuthenticationV1().SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
	if err != nil {
		return subject{name: "this user", self: true}
	}
	s := subject{name: "user " + review.Status.UserInfo.Username}
	if account, ok := strings.CutPrefix(review.Status.UserInfo.Username, accountPrefix); ok {
		namespace, name, _ := strings.Cut(account, ":")
		s = accountSubject(types.NamespacedName{Namespace: namespace, Name: name})
	}
	s.self = true
	return s
}

// allowed asks the API server's authorisers. A review is answered and not stored.
func (c *Cluster) allowed(ctx context.Context, s subject, request *authorizationv1.ResourceAttributes) (bool, error) {
	if s.self {
		review, err := c.client.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, &authorizationv1.SelfSubjectAccessReview{
			Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: request},
		}, metav1.CreateOptions{})
		return err == nil && review.Status.Allowed, err
	}
	review, err := c.client.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{
		Spec: authorizationv1.SubjectAccessReviewSpec{
			ResourceAttributes: request, User: accountPrefix + s.account.Namespace + ":" + s.account.Name,
			Groups: []string{"system:serviceaccounts", "system:serviceaccounts:" + s.account.Namespace, "system:authenticated"},
		},
	}, metav1.CreateOptions{})
	return err == nil && review.Status.Allowed, err
}
