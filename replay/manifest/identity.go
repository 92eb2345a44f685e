package manifest

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/trim"
)

// identity names an object among all kinds.
type identity struct {
	kind string
	key  eventlog.Key
}

func identityOf(kind, namespace, name string) identity {
	return identity{kind: kind, key: eventlog.Key{Namespace: namespace, Name: name}}
}

func (id identity) String() string {
	if id.key.Name == "" {
		return id.kind
	}
	return id.kind + " " + id.key.String()
}

// uid has the form of a UUID of version 8, the one for custom schemes.
func (id identity) uid() types.UID {
	sum := sha256.Sum256([]byte(id.kind + "/" + id.key.Namespace + "/" + id.key.Name))
	sum[6] = sum[6]&0x0f | 0x80 // the version
	sum[8] = sum[8]&0x3f | 0x80 // the variant
	return types.UID(fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16]))
}

// identifyAll returns the entries without repeats. Given names are taken first, so no generated one can clash.
func (a *admission) identifyAll(entries []*entry) ([]*entry, error) {
	repeats := map[*entry]bool{}
	var named, unnamed []*entry
	for _, e := range entries {
		if e.object.GetName() == "" {
			unnamed = append(unnamed, e)
		} else {
			named = append(named, e)
		}
	}
	for _, e := range slices.Concat(named, unnamed) {
		isNew, err := a.identify(e)
		if err != nil {
			return nil, err
		}
		if !isNew {
			repeats[e] = true
		}
	}
	entries = slices.DeleteFunc(entries, func(e *entry) bool { return repeats[e] })
	for _, e := range entries {
		a.identifyOwners(e)
	}
	return entries, nil
}

// identify gives an entry its namespace, name and UID. It returns false if the entry repeats an earlier one exactly.
func (a *admission) identify(e *entry) (isNew bool, err error) {
	if infoOf(e.kind).namespaced {
		e.object.SetNamespace(cmp.Or(e.object.GetNamespace(), metav1.NamespaceDefault))
	}
	if !e.fromServer {
		a.assignName(e)
	}
	version := e.object.GetResourceVersion()
	if _, err := trim.ParseVersion(version); err != nil {
		return false, errors.Newf("%s: metadata.resourceVersion: %q is not a number", e, version)
	}
	if e.object.GetName() == "" {
		return false, errors.Newf("%s: metadata.name is missing", e)
	}
	earlier, taken := a.inSet[e.id()]
	switch {
	case !taken:
		a.inSet[e.id()] = e
		return true, nil
	case equality.Semantic.DeepEqual(earlier.object, e.object):
		a.notes.add(e, "skipped: an exact repeat of an earlier "+e.kind)
		return false, nil
	}
	return false, errors.WithHint(errors.Newf("%s is already defined, differently, at %s", e, earlier.place), "Rename or remove one of the two.")
}

func (a *admission) assignName(e *entry) {
	object := e.object
	info := infoOf(e.kind)
	object.GetObjectKind().SetGroupVersionKind(schema.FromAPIVersionAndKind(info.apiVersion, info.name))
	if !info.namespaced {
		object.SetNamespace("")
	}
	prefix := object.GetGenerateName()
	if object.GetName() == "" && prefix != "" {
		// Counting from the number of objects so far means that the first try is nearly always a new name.
		for try := len(a.inSet); object.GetName() == "" || a.inSet[e.id()] != nil || a.cluster[e.id()] != nil; try++ {
			object.SetName(prefix[:min(len(prefix), 58)] + hashToName(fmt.Appendf(nil, "%s%d", prefix, try), 5))
		}
	}
	if object.GetUID() == "" {
		object.SetUID(e.id().uid())
	}
}

// identifyOwners lets a manifest name an owner without knowing its UID.
func (a *admission) identifyOwners(e *entry) {
	owners := e.object.GetOwnerReferences()
	for i := range owners {
		if owners[i].UID == "" && !e.fromServer {
			owners[i].UID = a.uidOf(identityOf(owners[i].Kind, e.object.GetNamespace(), owners[i].Name))
		}
	}
}

func (a *admission) uidOf(id identity) types.UID {
	info := infoOf(id.kind)
	if info.name != "" && !info.namespaced {
		id.key.Namespace = ""
	}
	if e, ok := a.inSet[id]; ok {
		return e.object.GetUID()
	}
	if object, ok := a.cluster[id]; ok {
		return object.GetUID()
	}
	return id.uid()
}

// hashToName hashes seed into the alphabet of Kubernetes' generated names.
func hashToName(seed []byte, count int) string {
	const alphabet = "bcdfghjklmnpqrstvwxz2456789"
	sum := sha256.Sum256(seed)
	for i := range count {
		sum[i] = alphabet[int(sum[i])%len(alphabet)]
	}
	return string(sum[:count])
}

func checkMetadata(e *entry) field.ErrorList {
	validName := validation.NameIsDNSSubdomain
	if e.kind == "CSIDriver" {
		validName = func(name string, prefix bool) []string {
			return validation.NameIsDNSSubdomain(strings.ToLower(name), prefix)
		}
	}
	return validation.ValidateObjectMetaAccessor(e.object, infoOf(e.kind).namespaced, validName, field.NewPath("metadata"))
}

func controlledBy(owner *entry) []metav1.OwnerReference {
	kind := schema.FromAPIVersionAndKind(infoOf(owner.kind).apiVersion, owner.kind)
	return []metav1.OwnerReference{*metav1.NewControllerRef(owner.object, kind)}
}
