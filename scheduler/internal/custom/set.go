package custom

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/scheduler/config"
	"github.com/berth-scheduler/berth/scheduler/plugin"
)

// Set is the plugins that a program adds.
type Set []plugin.Definition

// Find returns nil for a name that is not in the set.
func (s Set) Find(name string) *plugin.Definition {
	if i := slices.IndexFunc(s, func(d plugin.Definition) bool { return d.Name == name }); i >= 0 {
		return &s[i]
	}
	return nil
}

// points pairs each extension point with its interface, which is named after its main method.
var points = []struct {
	point   config.Points
	methods reflect.Type
}{
	{config.PointFilter, reflect.TypeFor[plugin.Filter]()},
	{config.PointScore, reflect.TypeFor[plugin.Score]()},
	{config.PointReserve, reflect.TypeFor[plugin.Reserve]()},
	{config.PointPreBind, reflect.TypeFor[plugin.PreBind]()},
	{config.PointPostBind, reflect.TypeFor[plugin.PostBind]()},
	{0, reflect.TypeFor[plugin.Normalize]()}, // no extension point, but its signature is checked too
}

// Describe finds a plugin's extension points. A method with the name of one and
// another signature is an error, since it would never be called.
func Describe(d *plugin.Definition) (config.Plugin, error) {
	described := config.Plugin{Name: d.Name, Default: !d.Optional, Weight: d.Weight}
	if d.Name == "" || d.Type() == nil || d.Weight < 0 {
		return described, errors.New("it needs a name, a weight that is not negative, and to come from plugin.Define")
	}
	for _, p := range points {
		if d.Type().Implements(p.methods) {
			described.Points |= p.point
		} else if _, meant := d.Type().MethodByName(p.methods.Name()); meant {
			return described, errors.Newf("%s has a method %s, but does not implement %s", d.Type(), p.methods.Name(), p.methods)
		}
	}
	if described.Points == 0 {
		return described, errors.Newf("%s implements none of the interfaces of package plugin", d.Type())
	}
	return described, nil
}

func instantiate(d *plugin.Definition, args *config.Args) (instance any, err error) {
	defer recoverAsError(&err)
	return d.New(withoutTypeMeta(args.Custom[d.Name]))
}

// withoutTypeMeta drops the apiVersion and kind that a kube-scheduler configuration may give to args.
func withoutTypeMeta(raw []byte) []byte {
	var members map[string]json.RawMessage
	if json.Unmarshal(raw, &members) != nil {
		return raw
	}
	delete(members, "apiVersion")
	delete(members, "kind")
	if bare, err := json.Marshal(members); err == nil {
		return bare
	}
	return raw
}

// recoverAsError turns a panic into an error. The message has no stack trace, whose addresses would differ when the log is verified.
func recoverAsError(err *error) {
	if cause := recover(); cause != nil {
		*err = errors.Newf("panic: %s", fmt.Sprint(cause))
	}
}

// sanitize makes a plugin's text short and valid enough for the log and for a pod's condition.
func sanitize(text string) string {
	const limit = 1024
	if len(text) > limit {
		text = text[:limit] + " ..."
	}
	return strings.ToValidUTF8(text, "")
}
