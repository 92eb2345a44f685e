package incident

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/replay/filter"
)

// View is the command that a Target stands for.
type View string

// The views.
const (
	ViewExplain   View = "explain"
	ViewEvictions View = "evictions"
	ViewLog       View = "log"
	ViewState     View = "state"
	ViewSummary   View = "summary"
)

// Target is the question that goes deeper than a line. The command line prints it as a command, and a page can link to it.
type Target struct {
	View View `json:"view"`
	// Kind is that of the object to explain, or the kinds to list, with commas between them.
	Kind      string `json:"kind,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"` // of the object to explain; in other views it is a pattern
	Selector  string `json:"selector,omitempty"`
	Node      string `json:"node,omitempty"`
	Cause     Cause  `json:"cause,omitempty"` // for ViewEvictions
	Type      string `json:"type,omitempty"`  // of event, for ViewLog
	Table     string `json:"table,omitempty"` // for ViewState
	// Since, Until and At are the numbers of events. Without them the view runs to the end of the log.
	Since uint64 `json:"since,omitempty"`
	Until uint64 `json:"until,omitempty"`
	At    uint64 `json:"at,omitempty"`
}

// shortKinds are the kinds that explain knows by kubectl's names.
var shortKinds = map[string]string{
	kindPod: "pod", kindNode: "node", kindDeployment: "deploy", kindReplicaSet: "rs", kindStatefulSet: "sts", kindDaemonSet: "ds",
	"Job": "job", "ReplicationController": "rc", kindPodGroup: "podgroup",
}

func explainTarget(kind string, key eventlog.Key, at uint64) Target {
	return Target{View: ViewExplain, Kind: kind, Namespace: key.Namespace, Name: key.Name, At: at}
}

// narrowed gives a target the filter of the answer that it comes from.
func (t Target) narrowed(f filter.Filter) Target {
	t.Namespace = string(f.Namespace)
	t.Name = string(f.Name)
	t.Selector = f.Labels.String()
	return t
}

// Args returns the arguments of the target's command, without the program's name and the source.
func (t Target) Args() []string {
	args := []string{string(t.View)}
	flag := func(name, value string) {
		if value != "" {
			args = append(args, name, value)
		}
	}
	moment := func(name string, seq uint64) {
		if seq != 0 {
			flag(name, strconv.FormatUint(seq, 10))
		}
	}
	if t.Table != "" {
		args = append(args, t.Table)
	}
	if t.View == ViewExplain {
		args = append(args, shortKinds[t.Kind]+"/"+t.Name)
	} else {
		flag("--kind", t.Kind)
		flag("--name", t.Name)
	}
	flag("-n", t.Namespace)
	flag("-l", t.Selector)
	flag("--node", t.Node)
	flag("--cause", string(t.Cause))
	flag("--type", t.Type)
	moment("--since", t.Since)
	moment("--until", t.Until)
	moment("--at", t.At)
	if t.View == ViewSummary {
		args = append(args, "--limit", "0")
	}
	return args
}

// Link is a target, and the same as a command for a shell.
type Link struct {
	Target  Target `json:"target"`
	Command string `json:"command"`
}

// Shell says how commands are written. Its zero value gives plain berth commands that name no source.
type Shell struct {
	Program string   // such as "kubectl berth"
	Source  []string // the flags that choose the log
}

var plainWord = regexp.MustCompile(`^[A-Za-z0-9_./:=,@+-]+$`)

func (s Shell) link(t Target) Link {
	words := []string{cmp.Or(s.Program, "berth")}
	for _, arg := range slices.Concat(t.Args(), s.Source) {
		if !plainWord.MatchString(arg) {
			arg = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
		words = append(words, arg)
	}
	return Link{Target: t, Command: strings.Join(words, " ")}
}
