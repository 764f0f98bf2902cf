package format

import "github.com/tare-k8s/tare/internal/model"

type recommendationV1 struct {
	Workload                     workload
	Container, Variant, Reason   string
	Mode                         model.Mode
	Replicas                     int
	Labels                       map[string]string
	Evidence                     evidence
	Status                       model.Code
	Notes, StaticNotes           []note
	StartupRequest               model.Millicores
	Declared, Current, Admission size
	Room, Static, Burstable      resources
	TightensLimits               bool
	Held                         model.PerResource[bool]
}

func (s *recommendationV1) link(d direction, m *model.Recommendation) {
	s.Workload.link(d, &m.Workload)
	field(d, &s.Container, &m.Container)
	field(d, &s.Variant, &m.Variant)
	field(d, &s.Reason, &m.Reason)
	field(d, &s.Mode, &m.Mode)
	field(d, &s.Replicas, &m.Replicas)
	field(d, &s.Labels, &m.Labels)
	s.Evidence.link(d, &m.Evidence)
	field(d, &s.Status, &m.Status)
	list(d, &s.Notes, &m.Notes, (*note).link)
	list(d, &s.StaticNotes, &m.StaticNotes, (*note).link)
	field(d, &s.StartupRequest, &m.StartupRequest)
	s.Declared.link(d, &m.Declared)
	s.Current.link(d, &m.Current)
	s.Admission.link(d, &m.Admission)
	s.Room.link(d, &m.MaxRequests)
	s.Static.link(d, &m.Static)
	s.Burstable.link(d, &m.Burstable)
	field(d, &s.TightensLimits, &m.TightensLimits)
	field(d, &s.Held, &m.Excluded)
}

type evidence struct {
	Usage                                     [2]estimate
	HistoryHours                              float64
	Lack                                      note
	Missing                                   [2]note
	CoversLimit, Constrained, WeekConstrained bool
	LimitRaised, ThrottlingKnown, Unproven    bool
	OOMCount                                  int
	Incidents                                 incidents
	StartupCPU, Unreclaimable                 model.Amount
	Throttled                                 int32
	Template                                  template
}

func (s *evidence) link(d direction, m *model.Evidence) {
	perResource(d, &s.Usage, &m.Usage, (*estimate).link)
	field(d, &s.HistoryHours, &m.HistoryHours)
	s.Lack.link(d, &m.Insufficient)
	perResource(d, &s.Missing, &m.MissingInput, (*note).link)
	field(d, &s.CoversLimit, &m.CoversLimit)
	field(d, &s.Constrained, &m.Constrained)
	field(d, &s.WeekConstrained, &m.EverConstrained)
	field(d, &s.LimitRaised, &m.LimitRaised)
	field(d, &s.ThrottlingKnown, &m.ThrottlingKnown)
	field(d, &s.Unproven, &m.NewImage)
	field(d, &s.OOMCount, &m.OOMCount)
	s.Incidents.link(d, &m.Incidents)
	field(d, &s.StartupCPU, &m.StartupCPU)
	field(d, &s.Unreclaimable, &m.Unreclaimable)
	field(d, &s.Throttled, &m.Throttled)
	s.Template.link(d, &m.Template)
}

type podPlanV1 struct {
	Workload       workload
	Pod, UID, Node string
	Mode           model.Mode
	Ranking        model.Ranking
	Evict, Unseen  bool
	EvictionOrder  int
	EvictFor       model.PerResource[bool]
	Frees          resources
	Containers     []containerPlan
}

func (s *podPlanV1) link(d direction, m *model.PodPlan) {
	s.Workload.link(d, &m.Workload)
	field(d, &s.Pod, &m.Pod)
	field(d, &s.UID, &m.UID)
	field(d, &s.Node, &m.Node)
	field(d, &s.Mode, &m.Mode)
	field(d, &s.Ranking, &m.Ranking)
	field(d, &s.Evict, &m.Evict)
	field(d, &s.Unseen, &m.Unseen)
	field(d, &s.EvictionOrder, &m.EvictionOrder)
	field(d, &s.EvictFor, &m.EvictFor)
	s.Frees.link(d, &m.Frees)
	list(d, &s.Containers, &m.Containers, (*containerPlan).link)
}

type containerPlan struct {
	Name, Image               string
	Notes                     []note
	Usage                     [2]estimate
	Pressure                  int32
	Declared, Current, Target size
	Unmet                     resources
	Held                      model.PerResource[bool]
}

func (s *containerPlan) link(d direction, m *model.ContainerPlan) {
	field(d, &s.Name, &m.Name)
	field(d, &s.Image, &m.Image)
	list(d, &s.Notes, &m.Notes, (*note).link)
	perResource(d, &s.Usage, &m.Usage, (*estimate).link)
	field(d, &s.Pressure, &m.CPUWait)
	s.Declared.link(d, &m.Declared)
	s.Current.link(d, &m.Current)
	s.Target.link(d, &m.Target)
	s.Unmet.link(d, &m.Unmet)
	field(d, &s.Held, &m.Excluded)
}

type workload struct {
	Namespace, Kind, Name, Group string
}

func (s *workload) link(d direction, m *model.Workload) {
	field(d, &s.Namespace, &m.Namespace)
	field(d, &s.Kind, &m.Kind)
	field(d, &s.Name, &m.Name)
	field(d, &s.Group, &m.Group)
}

type note struct {
	Code model.Code
	Text string
	Skip bool
}

func (s *note) link(d direction, m *model.Note) {
	field(d, &s.Code, &m.Code)
	field(d, &s.Text, &m.Text)
	field(d, &s.Skip, &m.Skip)
}

type estimate struct {
	Base, Peak, LastHour, SameHour, Week, Used, Latest model.Amount
	Swing                                              swing
}

func (s *estimate) link(d direction, m *model.Estimate) {
	field(d, &s.Base, &m.Base)
	field(d, &s.Peak, &m.Peak)
	field(d, &s.LastHour, &m.LastHour)
	field(d, &s.SameHour, &m.SameHour)
	field(d, &s.Week, &m.Highest)
	field(d, &s.Used, &m.Used)
	field(d, &s.Latest, &m.Latest)
	s.Swing.link(d, &m.Swing)
}

type swing struct {
	Week, SameHour, LastHour model.Amount
}

func (s *swing) link(d direction, m *model.Swing) {
	field(d, &s.Week, &m.Week)
	field(d, &s.SameHour, &m.SameHour)
	field(d, &s.LastHour, &m.LastHour)
}
