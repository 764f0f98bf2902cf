package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tare-k8s/tare/api/v1alpha1"
	"github.com/tare-k8s/tare/internal/kube"
)

const reviewsAtOnce = 8

func (c *Cluster) rights(ctx context.Context, s situation) (findings []Finding) {
	subjects := c.subjects(ctx)
	// If discovery fails, so do the reviews, which say why.
	s.hasVPA, _ = c.serves(ctx, kube.VPAKind.GroupVersion().WithResource("verticalpodautoscalers"))
	s.hasHardware, _ = c.serves(ctx, v1alpha1.GroupVersion.WithResource("nodehardwares"))
	for _, part := range components {
		check := string(part) + " rights"
		who, known := subjects[part]
		if known {
			s.uses, s.serving = chartRights(c.ownNamespace(who)), either(who.account.Name == "", Warn, Fail)
			findings = append(findings, c.rightsOf(ctx, check, who, s.needs(part))...)
		} else if s.runs(part) {
			findings = append(findings, finding(Skipped, check, "the settings need this component, but its account is not known").
				withFix("", fmt.Sprintf("If it is installed, pass --service-account %s=NAMESPACE/NAME.", part)))
		}
	}
	if who := subjects[asCollector]; who.self && who.account.Name == "" {
		findings = append(findings, finding(Skipped, "accounts", "no account of Tare's was found, so those were your own rights").
			withFix("", "To check an installation, pass --service-account."))
	}
	return findings
}

// rightsOf gives a finding for each need that is not met, and one for all that are.
func (c *Cluster) rightsOf(ctx context.Context, check string, who subject, needs []need) (findings []Finding) {
	if !who.self {
		// RBAC would answer for an account that is only named in a binding.
		if _, err := c.client.CoreV1().ServiceAccounts(who.account.Namespace).Get(ctx, who.account.Name, metav1.GetOptions{}); apierrors.IsNotFound(err) {
			return []Finding{finding(Fail, check, "there is no %s", who.name).withFix("No pod can run as it.", "Create it, or correct --service-account.")}
		}
	}
	var met []string
	for _, n := range needs {
		missing, err := c.missing(ctx, who, n.rights)
		switch {
		case apierrors.IsForbidden(err):
			return []Finding{finding(Skipped, check, "this user may not ask about %s", who.name).
				withFix("", "Get the right to create subjectaccessreviews, or run `tare doctor` as that account.")}
		case err != nil:
			return append(findings, unknown(check, err))
		case len(missing) == 0:
			met = append(met, n.what)
		default:
			findings = append(findings, finding(n.without, check, "%s: %s may not %s", n.what, who.name, describe(missing)).
				withFix(n.lost, "Grant that with a role and a binding. The chart does so for the features that its values switch on."))
		}
	}
	if len(met) > 0 {
		findings = slices.Insert(findings, 0, finding(OK, check, "%s has the rights for %s", who.name, strings.Join(met, ", ")))
	}
	return findings
}

// missing returns the rights that are refused, each with only its refused verbs.
func (c *Cluster) missing(ctx context.Context, who subject, rights []right) ([]right, error) {
	rights = slices.Clone(rights)
	reviews, ctx := errgroup.WithContext(ctx)
	reviews.SetLimit(reviewsAtOnce)
	for i, r := range rights {
		reviews.Go(func() error {
			kind, subresource, _ := strings.Cut(r.resource, "/")
			resource, group, _ := strings.Cut(kind, ".")
			var refused []string
			for verb := range strings.FieldsSeq(r.verbs) {
				request := &authorizationv1.ResourceAttributes{
					Verb: verb, Group: group, Resource: resource, Subresource: subresource, Namespace: r.namespace, Name: r.name,
				}
				if verb == "create" {
					// A create is authorised before its name is known.
					request.Name = ""
				}
				allowed, err := c.allowed(ctx, who, request)
				if err != nil {
					return err
				}
				// An object that is already there need not be created.
				if !allowed && (request.Name == r.name || len(refused) > 0 && who.self || c.absent(ctx, request, r.name)) {
					refused = append(refused, verb)
				}
			}
			rights[i].verbs = strings.Join(refused, " ")
			return nil
		})
	}
	err := reviews.Wait()
	return slices.DeleteFunc(rights, func(r right) bool { return r.verbs == "" }), err
}

// absent is false if this user can't tell. All the kinds that Tare keeps an object of are at v1.
func (c *Cluster) absent(ctx context.Context, in *authorizationv1.ResourceAttributes, name string) bool {
	_, err := c.objects.Resource(schema.GroupVersionResource{Group: in.Group, Version: "v1", Resource: in.Resource}).
		Namespace(in.Namespace).Get(ctx, name, metav1.GetOptions{})
	return apierrors.IsNotFound(err)
}

// describe joins neighbours that share their verbs and namespace: "list,watch pods, nodes; get secrets tare in tare".
func describe(rights []right) string {
	var text strings.Builder
	for i, r := range rights {
		alike := func(j int) bool {
			return j >= 0 && j < len(rights) && rights[j].verbs == r.verbs && rights[j].namespace == r.namespace
		}
		if alike(i - 1) {
			text.WriteString(", ")
		} else {
			text.WriteString("; " + strings.ReplaceAll(r.verbs, " ", ",") + " ")
		}
		text.WriteString(r.resource)
		if r.name != "" {
			text.WriteString(" named " + r.name)
		}
		if r.namespace != "" && !alike(i+1) {
			text.WriteString(" in " + r.namespace)
		}
	}
	return strings.TrimPrefix(text.String(), "; ")
}
