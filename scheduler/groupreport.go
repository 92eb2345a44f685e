package scheduler

import (
	"github.com/berth-scheduler/berth/eventlog"
)

// reportedTries bounds what a GroupReport spends on the domains that the decision did not need to try.
const reportedTries = 100_000

// GroupReport is an attempt for a group, with the result for every topology domain.
type GroupReport struct {
	Run *GroupRun
	// TopologyKey is the node label whose values are the domains, if the group has one.
	TopologyKey string
	// Domains are sorted by value. A group without a topology has one, with no value. One that was refused has none.
	Domains []DomainReport
}

// DomainReport is what the search made of the free room in one domain.
type DomainReport struct {
	Value    string `json:"value"`
	Nodes    int    `json:"nodes"`
	Capacity int    `json:"capacity"` // no more members fit than this
	Tried    bool   `json:"tried"`
	Fit      int    `json:"fit"`
	Feasible bool   `json:"feasible"`

	// These are for a feasible domain, if there are several domains.
	Scores Scores `json:"scores,omitempty"` // weighted
	Total  int64  `json:"total,omitempty"`

	// These say why the first member that did not fit did not.
	Pod        eventlog.Key         `json:"pod,omitzero"`
	Reason     string               `json:"reason,omitempty"`
	Rejections []eventlog.Rejection `json:"rejections,omitempty"`
}

func (a *groupAttempt) newReport() *GroupReport {
	report := &GroupReport{Run: a.run}
	if a.Model != nil {
		report.TopologyKey = a.Model.TopologyKey
	}
	return report
}

func (a *groupAttempt) reportDomains() (reports []DomainReport) {
	lastTry := a.tries + reportedTries
	most := 0
	for _, in := range a.domains {
		in.capacity = a.capacity(in, noPod)
		if a.tries < lastTry {
			a.tryGreedily(in)
		}
		if in.feasible {
			most = max(most, in.fit)
		}
	}
	for _, in := range a.domains {
		reports = append(reports, a.reportDomain(in, most))
	}
	return reports
}

func (a *groupAttempt) reportDomain(in *domain, most int) DomainReport {
	r := DomainReport{
		Value: in.value, Nodes: len(in.slots), Capacity: in.capacity, Tried: in.tried, Fit: in.fit, Feasible: in.feasible,
		Pod: in.miss.pod, Reason: in.miss.reason, Rejections: in.miss.rejections,
	}
	if in.feasible && len(a.domains) > 1 {
		weights := &a.profile.groups
		r.Scores = Scores{
			"PodGroupPodsCount": weights.PodsCountWeight * a.podsCountScore(in.fit, most),
			"NodeResourcesFit":  weights.FitWeight * in.fullness,
		}
		r.Total = a.total(in.fit, most, in.fullness)
	}
	return r
}
