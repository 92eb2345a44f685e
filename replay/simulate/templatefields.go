package simulate

import (
	"fmt"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// serverDefaults are the values that an API server fills into a pod template, by the name of the field.
var serverDefaults = map[string]string{
	"apiVersion":                    "v1",
	"defaultMode":                   "420",
	"dnsPolicy":                     "ClusterFirst",
	"expirationSeconds":             "3600",
	"failureThreshold":              "3",
	"path":                          "/",
	"periodSeconds":                 "10",
	"protocol":                      "TCP",
	"restartPolicy":                 "Always",
	"schedulerName":                 corev1.DefaultSchedulerName,
	"scheme":                        "HTTP",
	"service":                       "",
	"successThreshold":              "1",
	"terminationGracePeriodSeconds": "30",
	"terminationMessagePath":        corev1.TerminationMessagePathDefault,
	"terminationMessagePolicy":      "File",
	"timeoutSeconds":                "1",
	"type":                          "",
	"volumeMode":                    "Filesystem",
}

// keptFields are those that a server derives from others, and the one that kubectl rollout restart writes and kubectl apply leaves.
var keptFields = []string{"imagePullPolicy", "pullPolicy", "serviceAccount", "serviceAccountName", "kubectl.kubernetes.io/restartedAt"}

// changesFields reports whether a stated template sets or removes any field of a live one.
func (m *Model) changesFields(stated, live *corev1.PodTemplateSpec) bool {
	statedFields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(stated)
	m.Fail(err)
	liveFields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(live)
	m.Fail(err)
	if !hasFields(liveFields, statedFields) {
		return true
	}
	deleteDefaults(liveFields)
	if !hasFields(statedFields, liveFields) {
		m.assumed.Insert(assumeFieldRemoved)
		return true
	}
	return false
}

// hasFields reports whether decoded JSON has all that another has.
func hasFields(whole, part any) bool {
	switch part := part.(type) {
	case nil:
		return true
	case map[string]any:
		fields, _ := whole.(map[string]any)
		for name, value := range part {
			if !hasFields(fields[name], value) {
				return false
			}
		}
		return true
	case []any:
		items, _ := whole.([]any)
		return slices.EqualFunc(items, part, hasFields)
	}
	return reflect.DeepEqual(whole, part)
}

// deleteDefaults takes out of decoded JSON what a live template has without any manifest asking for it.
func deleteDefaults(tree any) {
	switch tree := tree.(type) {
	case map[string]any:
		for name, value := range tree {
			text, hasDefault := serverDefaults[name]
			if hasDefault && fmt.Sprint(value) == text || slices.Contains(keptFields, name) {
				delete(tree, name)
			} else {
				deleteDefaults(value)
			}
		}
	case []any:
		for _, item := range tree {
			deleteDefaults(item)
		}
	}
}
